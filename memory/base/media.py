"""Pictures and PDFs, as the text that is remembered and the media that a model is shown."""

import io
import logging
import re
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .errors import InputError, first_line
from .text import MAX_CHARACTERS, clean
from .tokens import count_tokens

if TYPE_CHECKING:
    from PIL.Image import Image

PDF = "application/pdf"

# In one request. Claude's limits are the tightest, and base64 adds a third.
MOST_MEDIA_BYTES = 20 * 10**6
MOST_PAGES = 100

_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a.{0,800}\0|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|....ftyp(avif|hei[cx]|mif1)",
    re.S,
)
_READ = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF")
_SENT_AS_THEY_ARE = ("PNG", "JPEG", "WEBP")
_LONGEST_SIDE = 2_000
_MOST_BYTES = 3_700_000  # 5 MB as base64
_PIXELS_PER_TOKEN, _FEWEST_TOKENS, _MOST_TOKENS = 750, 85, 1_600

LARGEST_MEDIA_FILE = 50 * 10**6

# Providers send a picture of each page beside its text.
_TOKENS_PER_PAGE = 1_000


@dataclass(frozen=True, eq=False)
class Media:
    """A picture or a PDF as a model is shown it. A file that is attached twice is two of these."""

    mime_type: str
    content: bytes = field(repr=False)
    tokens: int
    """An estimate, since each provider has its own rule."""
    pages: int = 1
    has_text: bool = False
    """Its turn has its words, so a model that cannot see it can do without."""

    @property
    def is_pdf(self) -> bool:
        return self.mime_type == PDF


class Unreadable(ValueError):
    """A file cannot be read. The message follows the file's name, and says why and what to do."""


@dataclass(frozen=True)
class Pdf:
    text: str
    """Empty for a scan."""
    pages: int
    is_encrypted: bool


def is_pdf(start: bytes) -> bool:
    return start.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-")


def read_pdf(content: bytes) -> Pdf:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it reports each flaw that it gets past
    pages, size = list[str](), 0
    try:
        reader = PdfReader(io.BytesIO(content))
        for page in reader.pages:
            pages.append(clean(page.extract_text()).strip())
            if (size := size + len(pages[-1])) > MAX_CHARACTERS:
                break
    except FileNotDecryptedError:
        raise Unreadable("is a PDF that needs a password. Save a copy without one") from None
    except Exception as error:  # a damaged file can trip the parser anywhere
        raise Unreadable(f"is a damaged PDF ({first_line(error, 80)}). Download or export it again") from error
    if size > MAX_CHARACTERS:
        raise Unreadable(f"has more than {MAX_CHARACTERS:,} characters of text. Split it")
    if not pages:
        raise Unreadable("is a PDF with no pages. Download or export it again")
    return Pdf("\n\n".join(filter(None, pages)), len(pages), reader.is_encrypted)


def is_image(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))


def read_image(content: bytes) -> tuple[Media, tuple[int, int]]:
    """Return a picture in a form that providers accept, with its original width and height."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(content), formats=_READ) as image:
            # Metadata can turn a photo on its side, and can tell where it was taken.
            has_metadata = bool(image.getexif()) or "xmp" in image.info or "photoshop" in image.info
            is_plain = not has_metadata and image.mode != "CMYK" and not getattr(image, "is_animated", False)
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
    """Scale an image down and encode it, without loss where that fits, which keeps a screenshot's text sharp."""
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


def is_media(start: bytes) -> bool:
    return is_pdf(start) or is_image(start)


def read_media(content: bytes, name: str) -> tuple[str, tuple[Media, ...]]:
    try:
        if len(content) > LARGEST_MEDIA_FILE:
            raise Unreadable(f"is over the limit of {LARGEST_MEDIA_FILE // 10**6} MB. Split it, or scale it down")
        if is_pdf(content):
            return _pdf(content, name)
        image, (width, height) = read_image(content)
    except Unreadable as error:
        raise InputError(f"{name} {error}.") from error
    return f"[Image {name}, {width} by {height} pixels]", (image,)


def _pdf(content: bytes, name: str) -> tuple[str, tuple[Media, ...]]:
    pdf = read_pdf(content)
    if pdf.pages <= MOST_PAGES and len(content) <= MOST_MEDIA_BYTES and not pdf.is_encrypted:
        tokens = count_tokens(pdf.text) + pdf.pages * _TOKENS_PER_PAGE
        whole = Media(PDF, content, tokens, pdf.pages, has_text=bool(pdf.text))
        return pdf.text or f"[Scanned PDF {name}, with no text]", (whole,)
    if not pdf.text:
        raise Unreadable(
            f"is a scan with no text, and a model takes one only unencrypted, up to {MOST_PAGES} pages and "
            f"{MOST_MEDIA_BYTES // 10**6} MB. Split it, or add its text with an OCR program such as ocrmypdf"
        )
    return pdf.text, ()
