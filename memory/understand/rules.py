"""Tells a standing rule from a habit, a question or an order about the work in hand. It knows English."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ..base.words import terms
from .own_words import Sentence, own_sentences
from .speech import is_personal

_LONGEST = 320


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.X)


_ANSWERS = r"(?:answers|replies|responses|explanations|messages|suggestions|recommendations)"
_SPEAKS = r"(?:answer|reply|respond|speak|talk)"
_VERB = rf"""(?:{_SPEAKS}|add|address|adopt|aim|alert|apologi[sz]e|append|apply|ask|assume|attach|avoid|back|be|begin
    |bold|break|bring|call|challenge|check|choose|cite|clarify|comment|commit|compare|confirm|consider|convert|correct
    |default|define|delete|describe|display|do|double-check|drop|edit|emphasi[sz]e|end|ensure|err|exclude|explain
    |express|favou?r|finish|flag|focus|follow|format|give|go|greet|guess|highlight|include|indent|indicate|invent|keep
    |label|lead|leave|lecture|let|limit|link|list|look|make|mark|mention|modify|name|note|number|offer|omit|open
    |outline|pad|pick|point|prefer|prefix|present|print|prioriti[sz]e|propose|provide|push|put|quote|recommend|refer
    |rely|remember|remind|repeat|report|reveal|round|run|say|send|share|show|sign|skip|sort|specify|spell|start|state
    |stick|structure|suggest|summari[sz]e|switch|take|tell|touch|translate|treat|try|use|verify|walk|warn|wrap|write
    |bother|calculate|capitali[sz]e|count|create|deploy|estimate|hedge|install|maintain|merge|plan|preserve|read|remove
    |rewrite|save|schedule|search|set|speculate|test|think|track|update|validate|\w+-check)"""
_FILLER = _pattern(
    r"""(?:[-*•(]|\d\)|(?:oh|and|also|but|so|ok|okay|now|actually|please|pls|just|hey|btw|by\ the\ way|thanks|great|yes
    |then|kindly|one\ more\ thing|for\ the\ record|seriously|camer)\b|[\w ]{1,30}:(?=\s)|[\s,—–])*"""
)
_LASTING = _pattern(
    rf"""\b(?:from\ (?:now|here|today|this\ point)\ (?:on(?:wards?|\ out)?|forward)|(?:going|moving)\ forwards?
    |henceforth|^in\ (?:the\ )?future|in\ future(?=\W*$)|starting\ (?:now|today)|for\ future\ reference
    |as\ a\ (?:general\ )?rule|^by\ default|(?:by\ default|,\ always|,\ ever)(?=\W*$)|(?:new|standing)\ rule
    |(?:unless|until)\ i\ (?:say|tell\ you|ask)\ (?:otherwise|so|to\ stop)|(?:every\ time|at\ all\ times)(?=\W*$)
    |(?:in|for|with)\ (?:(?:all|any)\ (?:of\ )?(?:your\ |our\ )?(?:future\ )?|(?<=in\ )your\ |future\ )
       (?:{_ANSWERS}|conversations|chats)
    |(?:in|for|with)\ (?:every|each)\ (?:answer|reply|response))\b"""
)
_OCCASION = _pattern(
    r"""\b(?:(?:when(?:ever)?|(?:every|any|each)\ ?time|if(?=\ \w+\ ever))\ (?:
      i(?:'m)?\ (?:ever\ )?(?:ask|say|paste|share|send|give|mention|request|write|type|tell|show|want|need)(?:ing)?
    | you(?:'re)?\ (?:ever\ |are\ )?(?:writ|giv|answer|repl|respond|quot|suggest|recommend|explain|show|mention|list
       |cit|draft|generat|us|mak|edit|commit|translat|summari|unsure|don't\ know)\w*
    | we\ (?:talk|discuss) | (?:writ|giv|answer|explain|suggest|recommend|discuss)ing))\b[^,;]*"""
)
_ADDRESSED = _pattern(
    r"""(?:(?:can|could|would|will)\ you|i(?:'d|\ would)?\ (?:want|need|like|prefer|expect)\ (?:for\ )?you\ to
    |i(?:'d|\ would)\ (?:prefer|rather|appreciate|like)\ (?:it\ )?(?:if\ |that\ )?you
    |you\ (?:should|must|need\ to|have\ to|are\ to)|(?:make|be)\ sure\ (?:that\ )?(?:you|to)|remember\ to|try\ to
    |do\ me\ a\ favou?r\ and|you\ can(?=\ call\ me)
    )\ (?:please\ )?"""
)
_ALWAYS = _pattern(
    rf"(?:(?:always|never)(?:,?\ (?:always|ever))*,?|(?:don't|do\ not)\ ever)\ (?:\w+ly\ )?{_VERB}\b(?!\ never)"
)
_ORDER = _pattern(
    rf"""(?:(?:always|never|only|don't|do\ not|not)\ )?{_VERB}\b(?!\ (?:is|are|was|will)\b)
    |no\ (?!one\b)|stop\ \w+ing|i(?:'d|\ would)?\ (?:want|like|prefer)\ (?!to\b)"""
)
_ON_MANNER = _pattern(
    rf"(?:(?:only|don't|do\ not)\ )?(?:{_SPEAKS}|use|prefer|write|explain|format|be|keep\ (?:\w+\ )?{_ANSWERS})\b"
)
_HABITS_OF_SPEECH = r"""(?:using|saying|telling|calling|adding|ending|starting|asking|apologi[sz]ing|suggesting|giving
    |recommending|mentioning|reminding|repeating|including|putting|being|answering|replying|summari[sz]ing)"""
# These last without a word that says so.
_LASTS_ANYWAY = _pattern(
    rf"""(?:(?:don't|do\ not)\ )?(?:call\ me\ (?!(?:a|an|at|on|in|when|if|back|later|tomorrow|crazy|old)\b)
       [\w.-]+(?:\ \w+)?(?:\W*$|,(?!\ but))|(?:address|refer\ to)\ me\ (?:as|by))
    | (?:stop|quit)\ {_HABITS_OF_SPEECH}\b
    | (?:don't|do\ not)\ {_VERB}\b.*\b(?:any\ ?more|ever\ again)\b
    | no\ more\ .*\bplease\b
    | (?:keep|make)\ (?:all\ )?(?:your\ |the\ )?{_ANSWERS}\b
    | (?:all\ )?your\ {_ANSWERS}\ (?:should|must)\b
    | make\ it\ a\ (?:habit|rule)\ to\b
    | i\ (?:prefer|always\ want|like)\ (?!(?:the|th[eo]se|your|all|both|some)\b)(?:[\w,-]+\ ){{0,3}}{_ANSWERS}\b"""
)
_THIS_ONCE = _pattern(
    r"""\b(?:(?:for|in|on|during|of|throughout)\ (?:this|these|that)\ (?!(?:project|repo|repository|codebase)\b)\w+
    |this\ time|for\ (?:now|today|tonight)|just\ (?:this\ )?once|in\ it|the\ (?:above|following))\b"""
)
_THIS_PROJECT = _pattern(r"\b(?:for|in|on|throughout)\ this\ (?:project|repo|repository|codebase)\b")
_COMMISSIONS = _pattern(
    r"""(?:(?:can|could)\ you\ (?:please\ )?|help\ me\ )?
    (?:write|draft|create|generate|compose|implement|build|refactor|rewrite|design|fix|make\ (?:me\ )?an?)\b"""
)
_REVOKES = _pattern(
    r"""(?:you\ (?:can|may)\ (?:now\ )?(?:stop|quit|drop)|you\ no\ longer\ (?:need|have)\ to
    |(?:you\ don't\ (?:need|have)|(?:there's\ )?no\ need)\ to(?=.*\bany\ ?more)|stop(?=\ doing\ (?:that|this|it)\b)
    |(?:don't|do\ not)(?=\ do\ that\ any\ ?more)
    |(?:forget|drop|cancel|ignore|scrap|never\ mind)(?=\ (?:about\ )?(?:the|that|my)\ (?:[\w-]+\ ){0,3}rule\b))\b"""
)
_CLAUSE = re.compile(r"[,;]\s+|\s[-—–]\s|—")
_REPORTS = _pattern(
    r"\b(?:said|says|told|tells|wrote|writes|reads|saying\ goes|motto|slogan|advice\ (?:is|was)|like$)\b"
)
_CUE = _pattern(
    r"""always|ever|from\ |forward|hencef|future|rule|default|unless|until|time|when|call\ me|address|refer|stop|quit
    |more|answer|repl|respons|explanations|messages|suggestions|recommendations|conversations|chats|drop|longer
    |starting|habit"""
)

# A rule on one of these leaves no room for an earlier one.
_TOPICS = {
    name: _pattern(rf"\b(?:{source})\b")
    for name, source in {
        "units": r"metric|imperial|(?:si|us|customary)\ units",
        "temperature": r"celsius|fahrenheit|centigrade|kelvin",
        "distance": r"miles|kilomet(?:re|er)s|km",
        "mass": r"grams|ounces|cups|kilos|kilograms",
        "clock": r"(?:12|24)[-\ ]?h(?:our)?|am/pm|military\ time",
        "dates": r"yyyy\S*|dd\W\S+|iso\ (?:8601|dates)|dates\ (?:as|in)|date\ format",
        "currency": r"euros?|dollars|sterling|yen|francs|rupees|kroner|usd|eur|gbp",
        "spelling": r"(?:british|american|uk|us|canadian|australian)\ (?:english|spellings?)",
        "language": rf"""(?:{_SPEAKS}|write|use|{_ANSWERS})\ (?:\w+\ ){{0,3}}(?<!british\ )(?<!american\ )(?<!plain\ )
            (?:english|french|german|spanish|portuguese|italian|dutch|polish|russian|ukrainian|swedish|norwegian|danish
            |finnish|turkish|greek|arabic|hebrew|hindi|chinese|mandarin|japanese|korean)""",
        "length": rf"""(?:short|brief|concise|terse|long|detailed|thorough)(?:er)?\ {_ANSWERS}
            |(?:be|{_ANSWERS})\ (?:\w+\ )?(?:short|brief|concise|terse|long|detailed|thorough|verbose|under\ \d+)
            |{_SPEAKS}\ (?:briefly|at\ length|in\ detail)""",
        "name": r"(?<!n't\ )(?<!not\ )(?<!never\ )(?:call|address)\ me",
        "tone": r"formal(?:ly)?|informal(?:ly)?|casual(?:ly)?",
        "emoji": r"emojis?|emoticons?",
        "bullets": r"bullets?|bulleted",
        "indentation": r"tabs|(?:\d|two|four|use|with)\ spaces",
    }.items()
}
_EMPTY = frozenset(
    terms(
        """always never ever use stop quit please actually now future forward going rule anymore longer need want like
        give answer reply response instead ask forget drop cancel ignore scrap mind doing thanks okay ok oh make sure
        time whenever include add last"""
    )
)


class Gist(NamedTuple):
    matters: frozenset[str]
    terms: frozenset[str]
    occasion: frozenset[str]
    """The terms of its "when I ask about ..."."""
    rest: frozenset[str]
    """The terms that are left without its matters, such as the "Go" of "use tabs in Go"."""


def find(sentences: Sequence[Sentence]) -> Iterator[tuple[Sentence, Literal["rule", "revocation"]]]:
    in_a_commission = in_a_list = False
    for sentence in sentences:
        plain = sentence.plain
        is_item = in_a_list and plain[0] in "-*•"
        in_a_list = is_item or (plain.endswith(":") and bool(_LASTING.search(plain)))
        if len(plain) <= _LONGEST and (is_item or _CUE.search(plain)):
            if any(_REVOKES.match(clause) for clause in _clauses(plain)) and not _is_rule(plain, explicit_only=True):
                yield sentence, "revocation"
                continue
            if _is_rule(f"{plain}, from now on" if is_item else plain, explicit_only=in_a_commission):
                yield sentence, "rule"
                continue
        in_a_commission |= bool(_COMMISSIONS.match(_bare(plain)))


def orders_in(pin: str) -> list[str]:
    """Return the sentences of a pin that only say how to answer or work, and so may go to coding agents.

    People also pin facts and notes to themselves as orders ("call the clinic"). In doubt, a sentence is withheld.
    """
    orders = (each for each in own_sentences(pin) if _is_rule(f"{each.plain}, from now on", explicit_only=False))
    return [
        whole
        for each in orders
        if each.whole_stop
        and not is_personal((whole := pin[each.start : each.whole_stop]).lower().replace("’", "'"))
        and (_ON_MANNER.match(_bare(each.plain)) or gist(each.plain).matters)
    ]


def _is_rule(plain: str, *, explicit_only: bool) -> bool:
    """After "write me a ...", a bare "never ..." is about that piece of work."""
    if _THIS_ONCE.search(plain) or ("?" in plain and not any(map(_ADDRESSED.match, _clauses(plain)))):
        return False
    bare = _bare(plain)
    lasts = _LASTING.search(plain) or _LASTING.search(bare)
    occasion = _OCCASION.search(bare)
    for index, clause in enumerate(_clauses(_LASTING.sub(",", bare))):
        if addressed := _ADDRESSED.match(clause):
            clause = clause[addressed.end() :]
        always = _ALWAYS.match(clause)
        if lasts and (always or _ORDER.match(clause) or _LASTS_ANYWAY.match(clause)):
            return True
        # "Tell me what happens when I send it" asks once.
        recurs = occasion and (always or (index and not occasion.start()) or not occasion[0].startswith("when "))
        if recurs and (always or (_ORDER.match(clause) and not clause.startswith(("i ", "i'", "no ")))):
            return True
        if not explicit_only and (always or (not index and _LASTS_ANYWAY.match(clause))):
            return True
        explicit_only |= bool(_COMMISSIONS.match(clause))
    return not explicit_only and bool(lasts and _LASTS_ANYWAY.match(bare))


def _clauses(plain: str) -> Iterator[str]:
    """Up to the first that reports what someone says."""
    for clause in filter(None, map(_bare, _CLAUSE.split(plain))):
        yield clause
        if _REPORTS.search(clause):
            return


def _bare(clause: str) -> str:
    return _FILLER.sub("", clause, count=1).strip()


@lru_cache(maxsize=1_024)
def gist(text: str) -> Gist:
    plain = text.lower().replace("’", "'")
    occasion = found[0] if (found := _OCCASION.search(plain)) else ""
    order = _LASTING.sub("", plain.replace(occasion, "") if occasion else plain)
    matters = frozenset(name for name, pattern in _TOPICS.items() if pattern.search(order))
    rest = order
    for name in sorted(matters):
        # A language is the last word of its match. Those before it may say to whom.
        rest = _TOPICS[name].sub((lambda found: found[0].rpartition(" ")[0]) if name == "language" else " ", rest)
    return Gist(
        matters,
        _content_terms(order),
        _content_terms(occasion),
        _content_terms(rest) - _content_terms(" ".join(matters)),
    )


def _content_terms(text: str) -> frozenset[str]:
    return frozenset(terms(text)) - _EMPTY


def replaces(later: Gist, earlier: Gist) -> bool:
    """Only if they differ in nothing but the choice that they make. In doubt both stay, and are sent with dates."""
    if later.occasion != earlier.occasion:
        return False
    if later.matters == earlier.matters == frozenset({"name"}):
        return True
    # One that says two things stays for the sake of the other.
    covers = _widened(later.matters) >= earlier.matters if earlier.matters else not later.matters
    return covers and bool(later.terms) and later.rest == earlier.rest


def revokes(revocation: Gist, rule: Gist) -> bool:
    shared = revocation.terms & (rule.terms | rule.occasion)
    return bool(_widened(revocation.matters) & rule.matters) or 2 * len(shared) > len(revocation.terms)


def _widened(matters: frozenset[str]) -> frozenset[str]:
    return matters | {"temperature", "distance", "mass"} if "units" in matters else matters


def names_the_project(rule: str) -> bool:
    return bool(_THIS_PROJECT.search(rule.lower()))
