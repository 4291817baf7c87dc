"""The sentences of a message that its sender says themselves, apart from what they quote or paste."""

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
      # Abbreviations, by their form: "etc. in", "U.S. units", "z. B. Celsius", "Mrs. Smith".
      | (?: (?<=\betc) | (?<=\.[^\W\d]) ) \. (?=\ [a-z\d(])
      | (?<=\b[^\W\d]) \. (?=\ [^\W\d]\.) | (?<=\b[^\W\d]\.\ [^\W\d]) \.
      | (?: (?<=\b[A-Z][b-df-hj-np-tv-xz]) | (?<=\b[A-Z][b-df-hj-np-tv-xz]{{2}}) ) \. (?=\ [A-Z])
    )*
    (?: [{_STOPS}]+ [)）]* )?""",
    re.X,
)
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


# An opener that is never closed is read to the end of the text, so only so many of them are tried as words.
_MOST_MARKUP = 20
_LONGEST_WHOLE = 400
# A line this long may have been wrapped.
_FULL_LINE = 60
_LIST = re.compile(r"\s*\n(?:[ ]{0,3}(?:[-*•]|\d+[.)]) [^\n]+(?:\n|\Z))+")
_NEXT = re.compile(r"(\s*)(\S{0,2})")


class Sentence(NamedTuple):
    start: int
    stop: int
    plain: str
    """In lower case, with each quotation blanked."""
    whole_stop: int | None
    """Where it ends with all that it needs, such as what follows its colon. None if that is pasted, or too long.

    A rule is kept up to here or not at all, since a part of one may say the opposite.
    """


def own_sentences(text: str) -> Iterator[Sentence]:
    """Yield the sender's sentences, up to the first that hands over something to work on."""
    blanked = _without_pastes(text[: _LONGEST_TYPED * 10])
    last_stop = _OPENING if len(blanked.replace("\n", "")) > _LONGEST_TYPED else len(blanked)
    blanked = _QUOTED.sub(_blank, blanked)
    for found in _SENTENCE.finditer(blanked):
        start, stop = _span(found)
        if stop > last_stop:
            return
        plain = blanked[start:stop].lower().replace("’", "'")
        colon = _COLON.search(blanked, start, stop)
        lead_in = plain[: colon.start() - start] if colon else plain
        names_material = _HANDS_OVER.search(lead_in)
        whole_stop = None if colon and names_material else _whole_stop(text, blanked, start, stop)
        if names_material or (colon and not _is_own(lead_in)):
            yield Sentence(start, colon.start() if colon else stop, lead_in, whole_stop)
            return
        yield Sentence(start, stop, plain, whole_stop)
        if "：" in plain:
            return  # what it introduces may go on past this sentence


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


def _is_own(lead_in: str) -> bool:
    return len(lead_in.split()) <= _SHORT_LEAD_IN and bool(
        _OWN_LEAD_IN.search(lead_in) and not re.match(_WORK_ON, lead_in, re.X)
    )


def _blank(quotation: re.Match[str]) -> str:
    """Return blanks for a quotation. A full stop inside its closing mark still ends the sentence."""
    return "_" * (len(quotation[0]) - 1) + ("." if quotation[0][-2] in _STOPS else "_")
