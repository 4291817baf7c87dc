"""What kind of utterance a text is, by rules. They know English; other text counts as a plain statement."""

import re
from functools import lru_cache

from ..base.words import content_words, words

_COURTESY = re.compile(
    r"""(?<![\w'])(?:
      (?:hi|hello|hey|hiya|howdy|yo|hola|hallo|bonjour|ciao)(?:\ (?:there|again|camer))? | 你好 | こんにちは
    | good\ (?:morning|afternoon|evening|night|day) | (?:good)?bye | see\ (?:you|ya)(?:\ (?:later|soon|tomorrow))?
    | take\ care | talk\ (?:to\ you\ )?(?:soon|later) | have\ a\ (?:good|great|nice|lovely|wonderful)\ (?:day|one|night)
    | (?:many\ )?(?:thanks|thank\ you|thx|ty|cheers|danke|merci|gracias) | 谢谢你? | ありがとう
    | (?:so|very)\ much | a\ (?:lot|ton|bunch) | for\ (?:that|this|everything|asking|(?:all\ )?(?:the|your)\ help)
    | (?:i\ |much\ )?appreciated?(?:\ (?:it|that))? | that\ (?:helps|helped|(?:was|is)\ (?:very\ |really\ )?helpful)
    | you(?:'re|\ are)\ (?:very\ |most\ )?welcome | no\ (?:problem|worries) | my\ pleasure | any\ ?time
    | (?:i'm\ )?(?:glad|happy)\ (?:to|i\ could)\ help | (?:nice|good)\ to\ (?:meet|see)\ you
    | how\ are\ you(?:\ doing)?(?:\ today)? | how's\ it\ going | what's\ up
    | (?:how|what)\ (?:can|may)\ i\ (?:help|assist|do\ for)(?:\ you)?(?:\ with)?(?:\ today)?
    | (?:is\ there\ )?anything\ else(?:\ i\ can\ (?:help|assist)(?:\ you)?(?:\ with)?)?(?:\ today)?
    | (?:just\ |please\ |feel\ free\ to\ )?(?:let\ me\ know|ask)\ if\ you\ (?:need|have)\ (?:anything|any|more)
      (?:\ (?:else|more|other|further))?(?:\ (?:help|questions))?
    | noted | understood | got\ it | i\ see | i'll\ (?:remember\ (?:that|it)|keep\ that\ in\ mind)
    | lol | (?:ha){2,} | hm+ | oh | ah | wow
    )(?![\w']) | [👋🙏🙂😊]""",
    re.VERBOSE,
)
# These mean nothing alone, and all that matters after a question.
_ASSENT = re.compile(
    r"""(?<![\w'])(?:
      yes|yeah|yep|yup|no|nope|nah|ok|okay|sure|alright|all\ right|right|fine|good|great|cool|nice|perfect|awesome
    | of\ course|sounds\ good|please|go\ ahead|will\ do|maybe
    )(?![\w']) | [👍👌] | ^(?:好的?|是的?|はい)$""",
    re.VERBOSE,
)
_SENTENCE = re.compile(r"(?:[^.!?;。！？\n]|\.(?=[a-z\d]))+[.!?;。！？]*")  # "app.py" and "3.5" end none
_LEAD_IN = re.compile(
    r"""(?:(?:hi|hey|hello|ok|okay|so|and|but|also|well|um|hm+|oh|sorry|btw|please|pls|just|now|again|thanks|camer
    | (?:quick\ )?question | i\ (?:forgot|forget|keep\ forgetting))[\s,:;-]+)*""",
    re.VERBOSE,
)
_AUXILIARY = r"(?:(?:is|are|was|were|do|does|did|has|have|had|could|should|would)(?:n'?t)?|am|can|can't|will|won't)"
_WH = "(?:what|which|who|whose|where|when|why|how)"
_SUBJECT = "(?:i|we|you|he|she|they|it|there|this|that|the|my|our|your|his|her|their)"
# A verb before its subject asks, whatever ends the sentence. "Did the dishes" and "do it" only leave theirs out.
_INVERTED = re.compile(
    rf"""(?!what's\ more|what(?:'s|\ is|\ was)\ (?:\w+\ ){{1,2}}(?:is|was)\b)(?:
      (?:what|who|where|when|why|how)(?:'?s|'re|'d|\ {_AUXILIARY})
    | (?:what|which|whose|how)\ (?!{_SUBJECT}\b|an?\b|\w+(?:s|ed)\ (?:me|us|most|is|was)\b)(?:[\w-]+\ ){{1,3}}
      {_AUXILIARY}\ {_SUBJECT}
    | (?!had|were\ (?:i|it)|should\ you)(?:{_AUXILIARY}|shall|may)\ (?:i|we|you|he|she|they|there|anyone)
    | (?:is|are|does|has|can|could|should|would|will)\ {_SUBJECT}
    | any\ (?:ideas?|clue|tips|thoughts|suggestions|advice|recommendations|chance)
    )(?![\w'])""",
    re.VERBOSE,
)
# "Who wrote Emma" asks. With a full stop or a second verb, such words open a statement: "What matters is the price".
_OPEN_ENDED = re.compile(
    rf"(?:what|which|who|whose|how(?= (?:to|many|much|long|about|come)\b)|(?:where|when)(?= to\b)) "
    rf"(?!(?:{_SUBJECT}|an?|means)\b|.*\w(?:s|ed) (?:me |us )?(?:most )?(?:is|was)\b)[^,]*[^.,:]$"
)
_REQUEST = re.compile(
    rf"""(?:
      (?:tell|show|give|find|help|teach|walk)\ (?:me|us) | remind\ (?:me|us)\ (?:again\ )?(?:{_WH}|of|if|whether)
    | explain | describe | summari[sz]e | recommend | suggest | translate | define | compare | look\ up
    | (?:list|write|draft|find)\ (?:me|an?|all|some|my|our)
    | i(?:\ wonder|(?:'m|\ am|\ was)\ wondering|\ (?:need|want)\ to\ know)\ (?:{_WH}|if|whether)
    )(?![\w'])""",
    re.VERBOSE,
)
# A request that is to hold is something to know about its speaker.
_LASTING = re.compile(r"\b(?:always|never|from now on|in (?:the )?future|going forward|whenever|every time)\b")
_FIRST_PERSON = frozenset("i i'm i've i'd i'll im ive my mine we we're we've we'll our ours".split())  # noqa: SIM905
_POINTERS = frozenset("it its that those these them they their he him his she her one ones there else".split())  # noqa: SIM905
_CONTINUES = re.compile(r"\W*(?:and|but|or|also|then|so|what about|how about)\b", re.I)
_ASKS_WHAT_YOU_SAID = re.compile(
    r"\b(?:did you|you (?:had |have |once |previously )?(?:said|told|gave|wrote|made|\w{3,}ed)"
    r"|your (?:\w+ )?(?:answer|reply|advice|suggestion|recommendation)s?)\b",
    re.I,
)
_LOOKS_BACK = re.compile(r"\b(?:did|was|were|said|told|asked|talked|discussed|mentioned|have (?:i|we))\b", re.I)
_SHORT_ANSWER_WORDS = 8
_LONGEST_SMALL_TALK = 300
_FOLLOW_UP_CONTENT_WORDS = 3


@lru_cache(maxsize=1_024)
def without_courtesies(text: str) -> str:
    return _COURTESY.sub(" ", text.lower().replace("’", "'"))


def is_small_talk(text: str) -> bool:
    """Only greetings, thanks, assent or punctuation."""
    return len(text) <= _LONGEST_SMALL_TALK and set(words(_ASSENT.sub(" ", without_courtesies(text)))) <= {"and"}


def could_be_an_answer(text: str) -> bool:
    """Short, and not a sentence that stands alone, such as "yes, the blue one" or "around nine"."""
    if len(text) > _LONGEST_SMALL_TALK or question_share(text) == 1:
        return False
    plain = without_courtesies(text).strip(" ,.!")
    said = words(plain)
    stands_alone = _FIRST_PERSON.intersection(said) and content_words(plain) and not _ASSENT.match(plain)
    return 0 < len(said) <= _SHORT_ANSWER_WORDS and not stands_alone


def last_question(text: str) -> str | None:
    """The last thing that the text asks, other than out of politeness."""
    sentences = _SENTENCE.findall(text)
    # Further up in a text, a question with no mark is mostly a heading.
    asked = (
        each.strip()
        for place, each in enumerate(reversed(sentences))
        if _has_question_mark(each) or (place == 0 and _is_worded_as_question(_opening(each)))
    )
    return next((each for each in asked if not is_small_talk(each)), None)


def question_share(text: str) -> float:
    sentences = _SENTENCE.findall(text)
    return sum(len(each) for each in sentences if _is_question(each)) / max(sum(map(len, sentences)), 1)


@lru_cache(maxsize=1_024)
def statements(text: str) -> tuple[str, ...]:
    return tuple(each for each in _SENTENCE.findall(text) if not _is_question(each))


def is_personal(text: str) -> bool:
    """The speaker states something about themselves."""
    return any("我" in each or _FIRST_PERSON.intersection(words(each)) for each in statements(text))


def is_follow_up(text: str) -> bool:
    """It leans on the exchange before it, as "and the second one?" does."""
    if len(text) > _LONGEST_SMALL_TALK:
        return False
    content = content_words(text)
    leans = not content or _CONTINUES.match(text) or _POINTERS.intersection(words(text))
    return bool(leans) and len(content) <= _FOLLOW_UP_CONTENT_WORDS


def asks_what_the_assistant_said(text: str) -> bool:
    return _ASKS_WHAT_YOU_SAID.search(text) is not None


def looks_back(text: str) -> bool:
    return _LOOKS_BACK.search(text) is not None


def _is_question(sentence: str) -> bool:
    """It asks or requests, and so states nothing."""
    if _has_question_mark(sentence):
        return True
    plain = _opening(sentence)
    return _is_worded_as_question(plain) or bool(_REQUEST.match(plain) and not _LASTING.search(plain))


def _has_question_mark(sentence: str) -> bool:
    return "?" in sentence or "？" in sentence


def _is_worded_as_question(plain: str) -> bool:
    return not plain.endswith("!") and bool(_INVERTED.match(plain) or _OPEN_ENDED.match(plain))


def _opening(sentence: str) -> str:
    return _LEAD_IN.sub("", sentence.strip().lower().replace("’", "'"), count=1)
