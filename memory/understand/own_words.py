"""Splits a message into sentences, and leaves out what its syntax shows to be quoted or pasted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SET_APART = re.compile(
    r"""(?P<opener> (?P<fence>```|~~~|\"\"\"|\'\'\') | <(?P<tag>[a-z][\w-]*)(?:\ [^<>\n]*)?> | (?P<comment><!--) )
      .*? (?: (?P<closer> (?(fence)(?P=fence)|(?(comment)-->|</(?P=tag)>)) ) | \Z )
    | ^[ ]{0,3}>[^\n]*(?:\n[^\n]+)* | ^(?:[ ]{4}|\t)[^\n]*
    | ^(?:-{3,}|={3,}|_{3,}|(?:from|subject|user|assistant|system):|dear\ \w+|on\ [^\n]{5,80}\ wrote:).*""",
    re.I | re.M | re.S | re.X,
)
_QUOTED = re.compile(
    r"""" [^"]* " | “[^“”]*” | „[^„“”]*[“”] | «[^«»]*» | »[^«»\n]*« | 「[^「」]*」 | 『[^『』]*』
    | ``[^\n]+?`` | `[^`\n]*`
    | (?<![\w'])['‘] (?:[^'‘’\n] | (?<=\w)['’](?=\w)){1,400} ['’](?!\w)""",
    re.X,
)
# Chinese and Japanese, Indic, Arabic, Urdu, Armenian, Ethiopic and Burmese. No space need follow these.
_OTHER_STOPS = "。．！？｡।॥؟۔։።။"
_STOPS = f".!?{_OTHER_STOPS}"
_SENTENCE = re.compile(
    rf"""[^\s{_STOPS}]
    (?: [^{_STOPS}\n] | [.!?](?=[^\s{_STOPS}]) | ．(?=\d)
      | (?i: (?<=e\.g) | (?<=i\.e) | (?<=\b[dm]r) | (?<=\bvs) | (?<=\bcf) ) \.
      # An ordinal: "am 9. januar", "am 30. Mai".
      | (?: (?<=\b\d) | (?<=\b\d\d) ) \. (?=\ (?:[a-z]|Jan|Feb|Mär|Apr|Mai|Ju[nl]|Aug|Sep|Okt|Nov|Dez))
      # Abbreviations, by their form: "etc. in", "U.S. units", "z. B. Celsius", "Mrs. Smith".
      | (?: (?<=\betc) | (?<=\.[^\W\d]) ) \. (?=\ [a-z\d(])
      | (?<=\b[^\W\d]) \. (?=\ [^\W\d]\.) | (?<=\b[^\W\d]\.\ [^\W\d]) \.
      | (?: (?<=\b[A-Z][b-df-hj-np-tv-xz]) | (?<=\b[A-Z][b-df-hj-np-tv-xz]{{2}}) ) \. (?=\ [A-Z])
    )*
    (?: [{_STOPS}]+ [)）]* )?""",
    re.X,
)
_COLON = re.compile(r":(?:\s|$)|：")
# A longer quotation is someone else's sentence, and would be read as the sender's.
_LONGEST_QUOTED_WORDS = 3
# A longer message is mostly pasted, and only its opening is surely the sender's.
_LONGEST_TYPED, _OPENING = 2_000, 400


# An opener that is never closed is read to the end of the text, so only so many of them are tried as words.
_MOST_MARKUP = 20
_LONGEST_WHOLE = 400
# A line this long may have been wrapped.
_FULL_LINE = 60
_LIST = re.compile(r"\s*\n(?:[ ]{0,3}(?:[-*•]|\d+[.)]) [^\n]+(?:\n|\Z))+")
_ITEM = re.compile(r"\s*\n\s*(?:(?:[-*•]|\d+[.)]) )?")
_ELEMENT = re.compile(r"<([a-z][\w-]*)[^<>]*>.*?</\1>", re.I)
_NEXT = re.compile(r"(\s*)(\S{0,2})")


class Sentence(NamedTuple):
    start: int
    stop: int
    whole_stop: int | None
    """Where it ends with all that it needs, such as what follows its colon. None if that is pasted, or too long.

    A rule is kept up to here or not at all, since a part of one may say the opposite.
    """
    lead_in: str
    """Its words up to and with its colon. Empty if it has none."""


def own_sentences(text: str) -> Iterator[Sentence]:
    """Yield the sentences that no fence, tag, header or quotation marks set apart from the sender's own."""
    blanked = _without_pastes(text[: _LONGEST_TYPED * 10])
    last_stop = _OPENING if len(blanked.replace("\n", "")) > _LONGEST_TYPED else len(blanked)
    blanked = _QUOTED.sub(_blank, blanked)
    for found in _SENTENCE.finditer(blanked):
        start, stop = _span(found)
        if stop > last_stop:
            return
        if blanked[start:stop].strip("_. "):
            colon = _COLON.search(blanked, start, stop)
            lead_in = text[start : colon.start() + 1] if colon else ""
            yield Sentence(start, stop, _whole_stop(text, blanked, start, stop), lead_in)


def without_quotations(sentence: str) -> str:
    """Return a sentence on one line, with an ellipsis for each quotation or element of more than a few words."""

    def elided(found: re.Match[str]) -> str:
        return found[0] if len(found[0].split()) <= _LONGEST_QUOTED_WORDS else '"…"'

    return _ITEM.sub(" ", _QUOTED.sub(elided, _ELEMENT.sub(elided, sentence)))


def all_sentences(text: str) -> list[str]:
    return [found[0].strip() for found in _SENTENCE.finditer(text)]


def _without_pastes(text: str) -> str:
    """Return the text with line breaks for each block that is set apart, and blanks for markup inside a sentence."""
    kept, words = "", 0
    while found := _SET_APART.search(text, len(kept)):
        kept += text[len(kept) : found.start()]
        markup = found[0] if found["closer"] else found["opener"]
        if markup and words < _MOST_MARKUP and _is_a_word(found, markup):
            kept += "_" * len(markup)
            words += not found["closer"]
        else:
            kept += "\n" * len(found[0])
    return kept + text[len(kept) :]


def _is_a_word(found: re.Match[str], markup: str) -> bool:
    """Return whether a tag or fence is a word of its sentence, as in "Never use <br> tags", and opens no block."""
    before = found.string[max(0, found.start() - _FULL_LINE) : found.start()].rpartition("\n")[2].strip()
    gap, following = _next(found.string, found.start() + len(markup))
    is_inside = bool(before) and before[-1] not in _STOPS
    goes_on = "\n" not in gap and not _is_capitalised(following)
    if found["closer"]:
        return "\n" not in markup and (is_inside or (goes_on and bool(following)))
    return is_inside and (goes_on or not following)


def _whole_stop(text: str, blanked: str, start: int, stop: int) -> int | None:
    """Return where a sentence ends, with those after it that only seem to be new ones."""
    while stop - start <= _LONGEST_WHOLE:
        gap, following = _next(text, stop)
        last = blanked[stop - 1]
        if not following:
            return None if last in ":：" else stop
        if last in ":：":
            items = _LIST.match(blanked, stop)
            end = items and _span(items)[1]
            # An indented line, or one that is set apart, may belong to the last item.
            return end if end and end - start <= _LONGEST_WHOLE and not _runs_into_a_paste(text, blanked, end) else None
        if last not in _STOPS and _runs_into_a_paste(text, blanked, stop):
            return None
        after = _SENTENCE.search(blanked, stop)
        if not (after and gap.count("\n") < 2 and _goes_on(text[start:stop], gap, text[slice(*_span(after))])):
            return stop
        if blanked[stop + len(gap)] == "\n":
            return stop  # a block lies between them
        stop = _span(after)[1]
    return None


def _runs_into_a_paste(text: str, blanked: str, stop: int) -> bool:
    gap, following = _next(text, stop)
    return bool(following) and gap.count("\n") < 2 and blanked[stop + len(gap) :][:1] in ("\n", "")


def _goes_on(sentence: str, gap: str, after: str) -> bool:
    """Return whether what looks like the next sentence is the rest of this one."""
    if sentence[-1] in ",;，、；،" or (sentence.count("(") > sentence.count(")") and ")" in after):
        return True
    if after.endswith("?"):
        return False
    is_lower = after[0].islower() and len(after.split()[0]) > 1
    if "\n" in gap:
        return is_lower and sentence[-1] not in _STOPS and len(sentence.rpartition("\n")[2]) >= _FULL_LINE
    last_word = sentence.split()[-1]
    if not last_word.rstrip(".!?") or last_word.endswith("..") or last_word[-1] not in _STOPS:
        return not _is_capitalised(after)  # a sign that is spoken of, an ellipsis, a quotation's own full stop
    if not last_word.endswith("."):
        return False
    # Who begins with a capital would begin the next sentence with one, so this is an abbreviation, or a title.
    is_title = last_word.istitle() and after[0].isupper() and (len(last_word) == 2 or " " not in after)
    return is_title or (sentence[0].isupper() and (is_lower or after[0].isdigit()))


def _next(text: str, at: int) -> tuple[str, str]:
    """Return the white space at a place, and the first characters after it."""
    found = _NEXT.match(text, at)
    assert found
    return found[1], found[2]


def _is_capitalised(words: str) -> bool:
    return words[:1].isupper() and not words[1:2].isupper()


def _span(found: re.Match[str]) -> tuple[int, int]:
    return found.start(), found.start() + len(found[0].rstrip())


def _blank(quotation: re.Match[str]) -> str:
    """Return blanks for a quotation. A full stop inside its closing mark still ends the sentence."""
    return "_" * (len(quotation[0]) - 1) + ("." if quotation[0][-2] in _STOPS else "_")
