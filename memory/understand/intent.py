"""How much a request has to do with the user, by rules. They know English; other text counts as personal."""

import re
from enum import IntEnum

from ..base.words import STOP_WORDS, content_words, words
from . import speech


class Intent(IntEnum):
    IMPERSONAL = 0
    """Anyone could have asked it: "How do I raise an exception?" """
    PERSONAL = 1
    """It brings up the user's own affairs."""
    ADVICE = 2
    """Its answer should suit the user."""
    OWN_FACT = 3
    """It may ask for a fact of the user's, or only sound so: "What does the error in my script mean?" """
    PAST = 4
    """Its answer is in the memory, if anywhere."""
    RESUMING = 5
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
    r"""\b(?: (?<!how\ )(?<!why\ )
      (?:did|have|haven't|had|was|were|am|do|does)\ (?:i|we|my|our)\b(?!\ (?:need|have\ to))
    | how\ (?:did|have|has|was|were)\ (?:i|we|my|our)
    | (?:i|we)(?:'ve|\ have|\ had)?\ (?:ever\ |once\ |already\ )?
      (?:said|told|mentioned|discussed|talked|asked|decided|brought\ up|learn(?:ed|t)|covered)
    | (?:summar\w+|recap|overview|timeline|list)\b[^.?!]{0,60}\b(?:my|our|we|i)
    | what(?:'s|\ has)?\ happened\ (?:with|so\ far|last|this|yesterday) | remind\ me
    | do\ you\ (?:remember|recall) | you\ (?:know|remember)\ (?:about|of) | about\ (?:me|myself)
    )\b""",
    re.I | re.VERBOSE,
)
_ASKS_OF_ONES_OWN = re.compile(
    r"""\b(?:what|which|who|whose|when|where|how\ (?:many|much|long|old|often))(?:'s)?\b(?:\ [\w'-]+){0,10}?
    (?<!should)(?<!\ to)(?<!\ for)(?<!\ with)\ (?:my|our|(?:i|we)\ (?:have(?!\ to)|had|\w+ed))\b
    | \b(?:what|where|who)\ (?:i|we)\ (?!need|want|mean|should|can\b|could\b)""",
    re.I | re.VERBOSE,
)
_ASKS_FOR_ADVICE = re.compile(
    r"""\b(?: suggest\w* | recommend\w* | advi[cs]e | ideas | tips | options | best | must-\w+
    | (?:are|is|'s|be)\ (?:some|an?\ (?:good|great|nice|fun)|good|great)
    | (?:looking|searching)\ for | where\ (?:can|could)\ i
    | (?:can|could)\ i\ (?:improve|try|buy|visit|cook|eat|wear|read|watch)
    | (?:i'm|i\ am)\ (?:planning|thinking\ (?:of|about))
    | (?:help\ me|want\ to|like\ to|need\ to)\ (?:plan|book|pick|choose|find|buy|decide|try|start|learn)
    | should\ (?:i|we) | for\ (?:me|us)
    | (?:good|top|great)\b[^.?!]{0,60}\b(?:i|me|my)
    | (?:plan|book|pick|choose|find|order|buy)\ (?:me|us|a|an|my|our|some)
    )\b""",
    re.I | re.VERBOSE,
)
_OWN_AFFAIRS = re.compile(
    r"\b(?:my|our|mine|myself|we|again|tonight|tomorrow|(?<!do )(?<!can )(?<!could )(?<!would )i)\b", re.I
)
_MANY_ANSWERS = re.compile(
    r"""\b(?: (?:which|what)\ (?:\w+\ ){0,2}?\w{2,}[^\Wsiu]s\ (?:have|has|had|did|do|does|are|were)
    | what\ (?:have|has|happened)
    | how\ many | all | every\w* | list | summar\w+ | recap | overview | timeline | order | about\ (?:me|myself)
    )\b""",
    re.I | re.VERBOSE,
)


def has_many_answers(text: str) -> bool:
    return _MANY_ANSWERS.search(text) is not None


def intent_of(text: str) -> Intent:
    text = " ".join(text.replace("’", "'").split())
    if _RESUMES.search(text):  # with a topic, it is the topic that matters
        return Intent.RESUMING if len(content_words(_RESUMES.sub("", text))) < 2 else Intent.PAST
    if _ASKS_OF_THE_PAST.search(text) or speech.asks_what_the_assistant_said(text):
        return Intent.PAST
    if _ASKS_OF_ONES_OWN.search(text):
        return Intent.PAST if has_many_answers(text) else Intent.OWN_FACT
    if _ASKS_FOR_ADVICE.search(text):
        return Intent.ADVICE
    is_english = any(word in STOP_WORDS and word.isascii() for word in words(text)) or speech.question_share(
        text.replace("?", "")
    )
    return Intent.PERSONAL if _OWN_AFFAIRS.search(text) or not is_english else Intent.IMPERSONAL
