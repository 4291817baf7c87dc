"""The sides of a life that lasting statements tell of, and which of them a request needs. It knows English."""

import re

FACETS = ("allergy", "diet", "health", "name", "work", "home", "family", "tools", "pursuits", "age", "tastes", "habits")
"""What is most costly not to know comes first."""

_LONGEST = 300


def _patterns(sources: dict[str, str]) -> dict[str, re.Pattern[str]]:
    return {name: re.compile(rf"\b(?:{source})\b", re.X) for name, source in sources.items()}


_ADVERB = r"(?:(?:\w+ly|also|still|now|just|not|no\ longer|never|always|don't|do\ not|used\ to)\ ){0,2}"
_I = rf"(?:i|we)(?:'ve|\ have)?\ {_ADVERB}"
_AM = rf"(?:i'm|im|i\ am|we're|we\ are|i've\ been|i\ have\ been|i(?:'ve)?\ (?:became|become|went|gone))\ {_ADVERB}"
_FEW = r"(?:[\w'-]+\ ){0,3}"
_KIN = r"""(?:wife|husband|partner|spouse|girlfriend|boyfriend|fianc[eé]e?|sons?|daughters?|kids?|child(?:ren)?
    |twins|baby
    |mother|father|mum|mom|dad|parents|sisters?|brothers?|grand(?:son|daughter|children|mother|father)|dogs?
        |cats?|puppy)"""
_TRADE = r"""(?:engineer|developer|programmer|designer|teacher|nurse|doctor|student|manager|lawyer|writer
    |researcher|chef
    |analyst|consultant|accountant|architect|professor|founder|freelancer|driver|farmer|officer|editor|director|pilot
    |mechanic|plumber|carpenter|midwife|paramedic|vet|worker|assistant|owner|\w{3,}(?:ician|ologist)
    |(?:scient|art|dent|journal|pharmac|econom|chem|physic|reception|\w*therap)ist|librarian|surgeon|retired
        |unemployed)"""
_DIET = r"""(?:vegan|vegetarian|pesc[ae]tarian|kosher|halal|keto|teetotal|sober|(?:gluten|dairy|sugar)[-\ ]free
    |low[-\ ]\w+\ diet)"""
_AILMENT = r"""(?:diabet\w+|asthma\w*|epilep\w+|adhd|autis\w+|dyslexi\w+|migraines|ibs|crohn's|pregnant|deaf|insomnia
    |colou?r[-\ ]?blind|hypertension|depression|cancer|eczema|gout|\w{4,}(?:itis|osis)|an(?:a?)emi[ac]|wheelchair
    |high\ (?:blood\ pressure|cholesterol)|chronic\ \w+|bad\ (?:knees?|back|hip)|\w+\ (?:disease|disorder|syndrome))"""
_TOOL = r"""(?:n?e?o?vim|emacs|vs\ ?code|intellij|pycharm|linux|ubuntu|debian|arch|fedora|nixos|mac(?:os|book)?
    |windows|zsh
    |fish|bash|python|rust|java|typescript|javascript|iphone|android|thinkpad|firefox|excel|postgres\w*|docker)"""
_STATES = _patterns(
    {
        "allergy": rf"""(?:{_AM}|my\ {_KIN}\ {_FEW}(?:is|are)\ {_ADVERB})(?:allergic|\w+[-\ ]intolerant
            |intolerant|co?eliac)
            |(?:{_I}(?:have|got|outgrew|outgrown)|my\ {_KIN}\ {_FEW}has)\ {_FEW}(?:allerg(?:y|ies)|intolerance
                |co?eliac)""",
        "diet": rf"""(?:{_AM}|{_I}(?:follow|keep|eat|stopped\ being)\ )(?:on\ )?(?:an?\ )?(?:\w+\ )?{_DIET}
            |{_I}(?:(?:don't|do\ not|never|can't|cannot|no\ longer|only)\ (?:eat|drink)|(?:eat
                |drink)\ \w+\ (?:again|now)
              |(?:stopped|quit|gave\ up|started|avoid)\ (?:eating|drinking|meat|alcohol|dairy|gluten|sugar))""",
        "health": rf"""(?:{_AM}|{_I}(?:have|got|suffer\ from|live\ with|(?:was
            |been)\ diagnosed\ with)\ ){_FEW}{_AILMENT}
            |{_I}take\ {_FEW}(?:medication|insulin|for\ my|daily|every\ (?:day|morning|night))""",
        "name": r"my\ name(?:'s|\ is)|i\ go\ by|my\ pronouns\ are",
        "work": rf"""{_AM}(?:\w+,\ )?(?:an?\ {_FEW}{_TRADE}|retired|unemployed|self-employed|working\ (?:as|at|for)\ )
            |{_I}(?:work(?:ed)?\ (?:as|at|for|in|remotely|from\ home|nights|part-time)|teach|(?:run|own)\ an?\ {_FEW}
              (?:business|company|shop|bakery|studio|firm|team)|(?:quit|left|lost)\ my\ job|(?:started
                  |got)\ a\ new\ job)
            |my\ (?:job|employer|profession)\ is|^as\ an?\ {_FEW}{_TRADE}(?=,?\ i\b)""",
        "home": rf"""{_I}(?:live\ (?:in|near|on|alone|with)|(?:moved|relocated)\ (?:back\ )?to|grew\ up\ in)
            |{_AM}(?:based\ in|living\ in|from)|my\ home\ ?(?:town\ )?is""",
        "family": rf"""{_I}(?:have|got|adopted)\ (?:an?|one|two|three|four|five|\d
            |no)\ (?:[\w-]+\ ){{0,2}}{_KIN}(?!\ \w+ing)
            |{_AM}(?:married|divorced|engaged\ to|widowed|an?\ (?:single\ )?(?:mother|father|mum|mom|dad|parent))
            |my\ {_KIN}(?:'s\ (?:name|birthday)\ is|,?\ (?:\w+,?\ )?(?:is\ (?:called|named|an?|\d+)|turns|lives
                |works))""",
        "tools": rf"""{_I}(?:use|run|(?:code|program|develop)\ in|switched\ (?:from\ \w+\ )?to
            |stopped\ using)\ {_FEW}{_TOOL}
            |my\ (?:main\ )?(?:editor|shell|laptop|phone|os|stack)\ (?:is|runs)\ (?:an?\ )?{_TOOL}""",
        "pursuits": rf"""{_AM}(?:training\ for|studying|learning\ (?!about|that|how|more|a\ |so\ )\w+
            |an?\ (?:avid|keen|amateur))
            |{_I}(?:play\ (?!it|with)\w+|volunteer|collect|speak|practi[cs]e|took\ up)|my\ hobb(?:y\ is|ies\ are)""",
        "age": rf"{_AM}(?:an?\ )?\d\d(?:[-\ ]years?[-\ ]old|(?=[,.]|$))|i\ was\ born\ (?:in|on)|my\ birthday\ is",
        "tastes": rf"""i\ {_ADVERB}(?:love|hate|prefer|dislike|enjoy|avoid|can't\ stand|have\ an?\ (?:\w+\ )?aversion)
              \ (?!(?:it|this|that|these|those|the|your?|how|what|them)\b)\w+|my\ favou?rite\ {_FEW}(?:is|are)""",
        "habits": r"""i\ (?:always|never|usually|normally)\ (?!(?:\w+ed|really|thought|knew|said|had|get|got
            |was|seem)\b)\w+""",
    }
)
_FIRST_PERSON = re.compile(r"\b(?:i|im|we|my)\b")
_UNREAL = re.compile(
    r"""\b(?:if|whether|when|suppose|imagine|pretend|wish|said|says|thinks?|say|unless|should|would|do|can
        |could|did)\b[^,;]*$"""
)
_ASKS = re.compile(r"\W*(?:what|which|who|where|when|why|how|is|are|am|do|does|did|can|could|should|would|will)\b")
_REQUEST = re.compile(
    r"""[,;]\ (?:so\ |and\ |but\ )?(?:please|(?:give|help|tell|find|show)\ me|suggest|recommend|(?:can|could|do)\ you
    |(?:what|how|which|where)\b(?=.*\?)|any\b(?=.*\?))""",
    re.I | re.X,
)
_NAMES_SELF = re.compile(r"\b(?:I['’]m|I am) [A-Z][a-z]+(?:[,.]| and\b)")
_NAMES_KIN = re.compile(rf"\b[Mm]y\ {_KIN},?\ [A-Z][a-z]+", re.X)

_ABOUT_THE_USER = re.compile(
    r"""\b(?:(?:know|knows|remember|learn(?:ed|t)|recall|tell\ me|have|got|stored|facts|things|everything)
        \ (?:\w+\ ){0,2}(?:about|of|on)\ (?:me|myself)(?!\ \w+ing)
    | who\ (?:am\ i|i\ am) | (?:describe|introduce|introducing|summari[sz]e|roast)\ (?:me|myself)(?!\ (?:an?
        |the|this|to\ \w+ing)\b)
    | sum\ me\ up | how\ well\ do\ you\ know\ me | what\ (?:kind|sort|type)\ of\ person\ (?:am\ i|i\ am)
    | (?:write|draft|update|make|create)\ (?:me\ an?|my)\ (?:\w+\ ){0,2}(?:bio|biography|cv|r[eé]sum[eé]|introduction)
    | (?:bio|biography|blurb|profile|intro|paragraph)\ (?:for|of|about)\ (?:me|myself)
    | my\ (?:dating|linkedin)\ profile | what(?:'s|\ is)\ (?:in\ )?my\ profile)\b""",
    re.X,
)
_SEEKS_ADVICE = re.compile(
    r"""\b(?:recommend\w*|suggest\w*|ideas?|advice|tips|(?:should|shall|must)\ (?:i|we)|(?:what|where
        |which)\ (?:\w+\ )?(?:can|could)\ (?:i|we)
    |(?:can|could|may)\ (?:i|we)\ (?:eat|drink|take|have)|for\ (?:me|us)|(?:help|give|find)\ (?:me|us)|plan
        |i\ (?:need|want)\ (?:an?|some\w*)
    |i'm\ looking\ for|(?:best|good)\ .{0,40}\b(?:i|my)|what(?:'s|\ is)\ for|what\ to|recipes?\ for)\b""",
    re.X,
)
_TOPICS = _patterns(
    {
        "allergy diet health": r"""eat|food|meals?|dinner|lunch|breakfast|brunch|supper|snacks?|recipes?
            |cook\w*|bak(?:e|ing)
            |restaurants?|dish(?:es)?|desserts?|takeaway|takeout|groceries|drinks?|wine|cuisine|picnic|barbecue
                |cake|diet""",
        "allergy health": r"""medic\w+|drugs?|painkillers?|antibiotics?|supplements?|headache|pain|sleep
            |symptoms?|ibuprofen""",
        "health pursuits age": r"exercises?|workouts?|fitness|gym|sports?|stretches|running\ shoes|hik(?:e|es|ing)",
        "home family pursuits": r"weekend|holidays?|vacation|trip|day\ out|outing|near\ me|nearby|hobb(?:y|ies)",
        "family": r"gifts?|presents?\ for|birthday|anniversary|family|kids|date\ night",
        "work": r"career|jobs?|salary|cover\ letter|conferences?|certifications?",
        "tools": r"editor|ide|plugins?|laptop|dotfiles|terminal|software|apps?",
        "tastes": r"books?|novels?|films?|movies?|music|albums?|podcasts?|games?|to\ (?:read|watch)",
    }
)


def facet_of(sentence: str, plain: str) -> str | None:
    """What a sentence lastingly says of its speaker, if anything."""
    if len(plain) > _LONGEST or not _FIRST_PERSON.search(plain) or (plain.endswith("?") and _ASKS.match(plain)):
        return None
    for facet, pattern in _STATES.items():
        if (found := pattern.search(plain)) and not _UNREAL.search(plain, 0, found.start()):
            return facet
    if (found := _NAMES_SELF.search(sentence) or _NAMES_KIN.search(sentence)) and found[0].lower() in plain:
        return "name" if found.re is _NAMES_SELF else "family"
    return None


def without_request(sentence: str) -> str:
    """A sentence such as "I'm vegan, find me a recipe" lasts only as far as its comma."""
    return sentence[: found.start()] if (found := _REQUEST.search(sentence)) else sentence


def is_about_the_user(request: str) -> bool:
    return _ABOUT_THE_USER.search(request.lower().replace("’", "'")) is not None


def bearing_on(request: str) -> list[str]:
    """The facets that a request for personal advice needs."""
    if not _SEEKS_ADVICE.search(plain := request.lower().replace("’", "'")):
        return []
    wanted = {facet for facets, topic in _TOPICS.items() if topic.search(plain) for facet in facets.split()}
    return [facet for facet in FACETS if facet in wanted]
