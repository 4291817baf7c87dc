"""A picture or a PDF, as a model is shown it. The turn that it belongs to has the text that stands for it."""

from dataclasses import dataclass, field

PDF = "application/pdf"

# In one request. Claude's limits are the tightest, and base64 adds a third.
MOST_MEDIA_BYTES = 20 * 10**6
MOST_PAGES = 100


@dataclass(frozen=True, eq=False)
class Media:
    """A file that is attached twice is two of these."""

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
