"""Which of a conversation's pictures and PDFs a model is shown."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from ...memory import InputError
from ...memory.base.media import MOST_MEDIA_BYTES, MOST_PAGES, Media
from ...prompts import phrase
from ..models.messages import Message
from ..models.profile import Profile


class MediaAllowance:
    """The room for pictures and PDFs in one request. It goes to the messages that ask first."""

    def __init__(self, profile: Profile, overflows: int = 0) -> None:
        self._profile = profile
        self._overflows = overflows
        self._bytes, self._pages = MOST_MEDIA_BYTES, MOST_PAGES

    def of(self, message: Message, *, is_request: bool = False) -> Message:
        """Return the message with the media that fit.

        After an overflow, PDFs go as their text. After another, only the request keeps its pictures.
        """
        if not message.attached:
            return message
        texts = [each for each in message.attached if each.has_text]
        others = [each for each in message.attached if not each.has_text]
        shown = [each for each in others if (is_request or self._overflows < 2) and self._take([each])]
        whole = texts if texts and not self._overflows and self._take(texts) else []
        content = message.beside_pdfs if whole else message.content
        if unseen := len(others) - len(shown):
            content = f"{content}\n{phrase('not_shown', count=unseen)}"
        return replace(
            message, content=content, media=tuple(each for each in message.attached if each in shown + whole)
        )

    def of_all(self, messages: Sequence[Message]) -> list[Message]:
        """Return the messages with the media that fit, the latest served first.

        Few providers take a picture in a tool's result, so a message after the results has it.
        """
        listed: list[Message] = []
        shown = [self.of(message) for message in reversed(messages)][::-1]
        for role, group in groupby(shown, key=lambda message: message.role):
            run = list(group)
            if role == "tool" and (media := tuple(each for message in run for each in message.media)):
                run = [*(replace(each, media=()) for each in run), Message("user", phrase("from_tools"), media=media)]
            listed += run
        return listed

    def _take(self, media: Sequence[Media]) -> bool:
        profile = self._profile
        size, pages = sum(len(each.content) for each in media), sum(each.pages for each in media)
        if media[0].is_pdf:
            is_able = profile.reads_pdfs and sum(each.tokens for each in media) <= (profile.window or 2**40) // 2
        else:
            is_able = profile.sees_images
        if fits := is_able and size <= self._bytes and pages <= self._pages:
            self._bytes, self._pages = self._bytes - size, self._pages - pages
        return fits


def require_shown(request: Message, profile: Profile, model: str) -> list[str]:
    """Raise InputError if the model would miss the request's pictures or scans. Return notices of lesser losses."""
    shown = MediaAllowance(profile).of(request, is_request=True).media
    missed = [each for each in request.attached if each not in shown]
    if not (needed := [each for each in missed if not each.has_text]):
        return [f"{model} gets the PDF's text, without its pictures or scanned pages."] if missed else []
    if not profile.sees_images and not all(each.is_pdf for each in needed):
        raise InputError(f"{model} cannot see images.\nChoose a model that can with -m, or with /model and /retry.")
    if not profile.reads_pdfs and any(each.is_pdf for each in needed):
        raise InputError(
            f"The PDF is a scan with no text, and {model} takes only a PDF's text.\n"
            "Choose a model that reads PDFs with -m, or add the text with an OCR program such as ocrmypdf."
        )
    raise InputError(
        f"The images and scans are too much for one message to {model}.\nSend fewer: at most {MOST_PAGES} images or "
        f"pages and {MOST_MEDIA_BYTES // 10**6} MB, within half of its window."
    )
