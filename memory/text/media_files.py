"""An image or a PDF, as the text that is remembered and the media that a model is shown."""

from ..errors import InputError
from ..media import MOST_MEDIA_BYTES, MOST_PAGES, PDF, Media
from .images import is_image, read_image
from .pdfs import Unreadable, is_pdf, read_pdf
from .tokens import count_tokens

LARGEST_MEDIA_FILE = 50 * 10**6

# Providers send a picture of each page beside its text.
_TOKENS_PER_PAGE = 1_000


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
