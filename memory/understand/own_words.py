"""The sentences of a message that its sender says themselves, apart from what they quote or paste."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SET_APART = re.compile(
    r"""(?P<fence>```|~~~|\"\"\"|''').*?(?:(?P=fence)|\Z)
    | <(?P<tag>[a-z][\w-]*)(?:\ [^<>\n]*)?>.*?(?:</(?P=tag)>|\Z) | <!--.*?(?:-->|\Z)
    | ^[ ]{0,3}>[^\n]*(?:\n[^\n]+)* | ^(?:[ ]{4}|\t)[^\n]*
    | ^(?:-{3,}|={3,}|_{3,}|(?:from|subject|user|assistant|system):|dear\ \w+|on\ [^\n]{5,80}\ wrote:).*""",
    re.I | re.M | re.S | re.X,
)
_QUOTED = re.compile(
    r"""" [^"]* " | “[^“”]*” | „[^„“”]*[“”] | «[^«»]*» | `[^`\n]*`
    | (?<![\w'])['‘] (?:[^'‘’\n] | (?<=\w)['’](?=\w)){1,400} ['’](?!\w)""",
    re.X,
)
_SENTENCE = re.compile(r"[^\s.!?](?:[^.!?\n]|[.!?](?=[^\s.!?])|(?<=e\.g)\.|(?<=i\.e)\.|(?<=\b[dm]r)\.)*[.!?]*", re.I)
_WORK_ON = r"""(?:translate|proof-?read|summari[sz]e|re-?write|rephrase|reword|paraphrase|edit|correct|fix|improve|check
    |review|critique|shorten|polish|analy[sz]e|explain|classify|rate|grade|format|read|continue|look\ at|make\ of
    |think\ (?:of|about)|reply\ to|respond\ to)"""
_MATERIAL = r"""(?:text|e-?mail|message|letter|note|memo|prompt|paragraph|passage|sentences?|essay|article|draft|post
    |poem|lyrics|story|list|document|page|file|readme|transcript|policy|instructions|guidelines|quote|ad|bio)"""
_HANDS_OVER = re.compile(
    rf"""\b{_WORK_ON}\ (?:the\ following|what\ follows|(?:this|these)(?:\ (?:\w+\ )?{_MATERIAL})?
          (?:\ (?:in|into|to|for)\ [\w ]{{1,30}})?(?:,?\ please)?\W*$)
    | \b(?:the\ following\ (?:\w+\ )?{_MATERIAL}|{_MATERIAL}\ below|pasted?\ (?:it\ |this\ )?below)
    | ^(?:here(?:'s|\ is|\ are)|below\ is|this\ is|i\ (?:got|received|found))\ (?:[\w']+\ ){{0,4}}{_MATERIAL}\b
    | ^(?:pretend|imagine|suppose|role-?play|let's\ (?:play|pretend)|act\ as|you\ are\ (?:an?|now)
         |i\ want\ you\ to\ act)\b""",
    re.X,
)
# Any other words before a colon introduce someone else's, or something to work on.
_OWN_LEAD_IN = re.compile(
    r"""\b(?:(?:new|one|a|my|house|ground|standing|general)\ (?:rule|request|preference)s?|rule|thing|btw|ps|fyi|also
    |note|remember(?:\ this)?|important|update|correction|reminder|about\ me|by\ the\ way|for\ the\ record|context
    |from\ now\ on|going\ forward|in\ (?:the\ )?future)\W*$""",
    re.X,
)
_COLON = re.compile(r":(?:\s|$)")
_SHORT_LEAD_IN = 5
# A longer message is mostly pasted, and only its opening is surely the sender's.
_LONGEST_TYPED, _OPENING = 2_000, 400


class Sentence(NamedTuple):
    start: int
    stop: int
    plain: str
    """In lower case, with each quotation blanked."""


def own_sentences(text: str) -> Iterator[Sentence]:
    blanked = _SET_APART.sub(lambda found: "\n" * len(found[0]), text[: _LONGEST_TYPED * 10])
    if len(blanked.replace("\n", "")) > _LONGEST_TYPED:
        blanked = blanked[: max(blanked.rfind(end, 0, _OPENING) for end in (". ", "\n")) + 1]
    for found in _SENTENCE.finditer(_QUOTED.sub(_blank, blanked)):
        plain = found[0].rstrip().lower().replace("’", "'")
        colon = _COLON.search(plain)
        lead_in = plain[: colon.start()] if colon else plain
        hands_over = _HANDS_OVER.search(lead_in) or (colon and not _is_own(lead_in))
        stop = found.start() + (colon.start() if colon and hands_over else len(found[0].rstrip()))
        yield Sentence(found.start(), stop, lead_in if hands_over else plain)
        if hands_over:
            return


def _is_own(lead_in: str) -> bool:
    return len(lead_in.split()) <= _SHORT_LEAD_IN and bool(
        _OWN_LEAD_IN.search(lead_in) and not re.match(_WORK_ON, lead_in, re.X)
    )


def _blank(quotation: re.Match[str]) -> str:
    """Return blanks for a quotation. A full stop inside its closing mark still ends the sentence."""
    return "_" * (len(quotation[0]) - 1) + ("." if quotation[0][-2] in ".!?" else "_")
