"""How much a request has to do with the user, by rules. They know English; other text counts as personal."""

import re
from enum import IntEnum

from . import speech
from .words import STOP_WORDS, words


class Intent(IntEnum):
    IMPERSONAL = 0
    """Anyone could have asked it: "How do I raise an exception?" """
    PERSONAL = 1
    """It brings up the user's own affairs, or asks for advice that should suit them."""
    PAST = 2
    """Its answer is in the memory, if anywhere."""
    RESUMING = 3
    """It asks where things stood."""


_RESUMES = re.compile(
    r"""\b(?: (?:leave|left)\ (?:it\ |things\ )?off | where\ (?:were|was)\ (?:we|i) | catch\ me\ up
    | where\ did\ (?:we|i)\ (?:stop|end|finish|get\ (?:up\ )?to) | how\ far\ did\ (?:we|i)\ get
    | (?:what|which\ \w+)\ (?:were|was)\ (?:we|i)\ (?:\w+\ )?(?:doing|working|talking|discussing|up\ to)
    | (?:last|previous|latest|most\ recent)\ (?:session|chat|conversation) | last\ thing\ (?:we|i)
    | (?:we|from)\b[^.?!]{0,40}\blast\ time
    )\b""",
    re.I | re.VERBOSE,
)
_ASKS_OF_THE_PAST = re.compile(
    r"""\b(?: (?<!how\ )(?:did|have|haven't|had|was|were|am|do|does)\ (?:i|we|my|our)\b(?!\ (?:need|have\ to))
    | how\ (?:did|have|has|was|were)\ (?:i|we|my|our)
    | (?:i|we)(?:'ve|\ have|\ had)?\ (?:ever\ |once\ |already\ )?
      (?:said|told|mentioned|discussed|talked|asked|decided|brought\ up|learn(?:ed|t)|covered)
    | (?:what|which|who|whose|when|where|how\ (?:many|much|long|old|often))(?:'s)?\b(?:\ [\w'-]+){0,6}?
      (?<!should)(?<!\ to)(?<!\ for)(?<!\ in)(?<!\ with)\ (?:my|our)
    | (?:summar\w+|recap|overview|timeline|list)\b[^.?!]{0,60}\b(?:my|our|we|i)
    | remind\ me | do\ you\ (?:remember|recall) | you\ (?:know|remember)\ (?:about|of) | about\ (?:me|myself)
    )\b""",
    re.I | re.VERBOSE,
)
_OWN_AFFAIRS = re.compile(
    r"""\b(?: my|our|mine|myself|we|for\ (?:me|us)|again|(?<!do\ )(?<!can\ )(?<!could\ )(?<!would\ )i
    | suggest\w*|recommend\w*|advi[cs]e|ideas?|tips?|best|plan|book|pick|choose
    )\b""",
    re.I | re.VERBOSE,
)


def intent_of(text: str) -> Intent:
    text = " ".join(text.replace("’", "'").split())
    if _RESUMES.search(text):
        return Intent.RESUMING
    if _ASKS_OF_THE_PAST.search(text) or speech.asks_what_the_assistant_said(text):
        return Intent.PAST
    is_english_sentence = any(word in STOP_WORDS and word.isascii() for word in words(text))
    return Intent.PERSONAL if _OWN_AFFAIRS.search(text) or not is_english_sentence else Intent.IMPERSONAL
