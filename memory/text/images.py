"""A picture, in a form and size that every provider takes."""

import io
import re
import warnings
from typing import TYPE_CHECKING

from ..errors import first_line
from ..media import Media
from .pdfs import Unreadable

if TYPE_CHECKING:
    from PIL.Image import Image

_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,800}\0|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftyp(avif|hei[cx]|mif1)",
    re.S,
)
_READ = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_SENT_AS_THEY_ARE = ("PNG", "JPEG", "WEBP")
_LONGEST_SIDE = 2_000
_MOST_BYTES = 3_700_000  # 5 MB as base64
_PIXELS_PER_TOKEN, _FEWEST_TOKENS, _MOST_TOKENS = 750, 85, 1_600


def is_image(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))


def read_image(content: bytes) -> tuple[Media, tuple[int, int]]:
    """With its width and height as it came."""
    from PIL import ExifTags, Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content), formats=_READ) as image:
            is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
            is_plain = is_upright and image.mode != "CMYK" and not getattr(image, "is_animated", False)
            form, upright = image.format or "", ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise Unreadable("is an image with too many pixels. Scale it down") from None
    except Image.UnidentifiedImageError:
        raise Unreadable("is a damaged image, or of a kind such as HEIC. Save it as PNG or JPEG") from None
    except Exception as error:  # each format's decoder has errors of its own
        raise Unreadable(f"is a damaged image ({first_line(error, 80)}). Save it again as PNG or JPEG") from error
    size = upright.size
    if not (is_plain and form in _SENT_AS_THEY_ARE and max(size) <= _LONGEST_SIDE and len(content) <= _MOST_BYTES):
        form, content = _encoded(upright, is_photo=form in ("JPEG", "MPO"))
    tokens = min(max(size[0] * size[1] // _PIXELS_PER_TOKEN, _FEWEST_TOKENS), _MOST_TOKENS)
    return Media(f"image/{form.lower()}", content, tokens), size


def _encoded(image: "Image", *, is_photo: bool) -> tuple[str, bytes]:
    """Without loss where that fits, which keeps a screenshot's text sharp."""
    from PIL import Image

    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = image.convert("I").point(lambda value: value * (1 / 256))
    image = image.convert("RGBA")
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    if not is_photo:
        flat.save(lossless := io.BytesIO(), "PNG")
        if lossless.tell() <= _MOST_BYTES:
            return "PNG", lossless.getvalue()
    flat.save(lossy := io.BytesIO(), "JPEG", quality=85)
    return "JPEG", lossy.getvalue()
