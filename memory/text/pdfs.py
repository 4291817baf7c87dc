"""The text of a PDF."""

import io
import logging
from dataclasses import dataclass

from ..errors import first_line
from .cleaning import MAX_CHARACTERS, clean


class Unreadable(ValueError):
    """Says why, and what to do about it, in words that follow the file's name."""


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
