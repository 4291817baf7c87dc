"""What the reader makes of each passage that is stored: its traits, its importance, and its rules and facts."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..base.words import words
from ..importance import PLAIN, base_importance
from ..method import Vectors
from ..profile.noticing import Noticed, Noticer, by_passage, privacy_of
from ..records import ASSISTANT, DOCUMENT, MACHINE_SPEAKERS, QUOTED_SPEAKERS, USER, Turn
from ..store.memories import Said
from ..store.rows import Traits
from ..store.standing import Mark, StandingTable
from ..understand import speech
from ..understand.own_words import all_sentences
from ..understand.reader import Reader, Reading, skim

_LONGEST_STEERING = 200
_FRAGMENT_WORDS = 3
_SURELY = 0.9


class Understood(NamedTuple):
    traits: Traits
    importance: float
    marks: Sequence[Mark]


class Understanding:
    def __init__(
        self,
        reader: Reader,
        standing: StandingTable,
        said: Sequence[tuple[Turn, Sequence[str]]],
        vectors: Mapping[str, Vectors],
    ) -> None:
        """Read a batch of turns, each with its passages. `vectors` has the embedding of every passage."""
        self.noticer, self._version = Noticer(reader, standing), reader.version
        spoken = [text for turn, passages in said for text in passages if _is_read(turn, text)]
        self._readings = dict(zip(spoken, reader.read_all(spoken, vectors), strict=True))
        self.noticer.read_ahead([turn.text for turn, _ in said if _is_the_users(turn)], vectors)

    def of(self, turn: Turn, passages: Sequence[str], before: Said | None) -> list[Understood]:
        """Return what is understood of each passage. Call it for the turns in their order."""
        noticed = self.noticer.notice(turn) if _is_the_users(turn) else Noticed([], [])
        shares = list(by_passage(turn.text, passages, noticed))
        readings = [
            [self._readings.get(text, Reading()) if _is_read(turn, text) else Reading(), *(each for _, each in own)]
            for text, (_, own, _) in zip(passages, shares, strict=True)
        ]
        if turn.speaker in MACHINE_SPEAKERS:  # a reply tends to repeat what it answers
            private = turn.speaker == ASSISTANT and bool(before and before.private)
            private |= _is_an_agents_note(turn) and any(privacy_of(own[0]) != "none" for own in readings)
            readings = [[Reading(steering=0 if turn.is_quoted else own[0].steering)] for own in readings]
        else:
            private = any(privacy_of(each) != "none" for own in readings for each in own)
            private |= any(each.privacy != "none" for each in noticed.marks)
        return [
            Understood(
                self._traits(text, own, private=private, is_whole=len(passages) == 1, is_pasted=noticed.is_pasted),
                PLAIN if turn.is_quoted else base_importance(own),
                marks,
            )
            for text, own, (marks, *_) in zip(passages, readings, shares, strict=True)
        ]

    def question_answered(self, turn: Turn, before: Said | None) -> str | None:
        """Return the question to which a turn is a short answer, such as "yes, the blue one" or "around nine"."""
        if turn.is_quoted or not before or before.speaker in (turn.speaker, *QUOTED_SPEAKERS):
            return None
        if turn.is_answer:
            return speech.last_question(before.text)
        if not speech.could_be_an_answer(turn.text) or (turn.speaker == ASSISTANT and self.says_nothing(turn)):
            return None
        stands_alone = len(words(turn.text)) > _FRAGMENT_WORDS and self._readings.get(turn.text, Reading()).lasts > 0.5
        return None if stands_alone else speech.last_question(before.text)

    def says_nothing(self, turn: Turn) -> bool:
        """Tell whether a turn is only punctuation, or surely only a greeting or thanks. Other steering is stored."""
        if turn.is_quoted or len(turn.text) > _LONGEST_STEERING:
            return False
        if turn.speaker == ASSISTANT and all(map(speech.is_courtesy, all_sentences(turn.text))):
            return True
        courtesy = self._readings.get(turn.text, Reading()).courtesy
        return not words(turn.text) or (courtesy > _SURELY and skim(turn.text).courtesy > 0.5)

    def _traits(
        self, text: str, readings: Sequence[Reading], *, private: bool, is_whole: bool, is_pasted: bool
    ) -> Traits:
        whole, lasts = readings[0], max(each.lasts for each in readings)
        # A question in another language shows only by its mark, which is often left out.
        only_asks = whole.asks > 0.6 and lasts < 0.2 and len(readings) <= 2 and len(text) <= _LONGEST_STEERING
        return Traits(
            question_share=1 if only_asks else speech.question_share(text),
            lasting=0 if is_pasted else max(max(each.fact, each.open) for each in readings),
            steering=min(each.steering for each in readings) if is_whole else 0,
            # Sent in vain, it would be taken for the user's own.
            sensitive=1 if is_pasted else max(each.sensitive for each in readings),
            reader=self._version,
            private=private,
        )


def _is_the_users(turn: Turn) -> bool:
    return turn.speaker == USER and not turn.source


def _is_read(turn: Turn, passage: str) -> bool:
    is_short_or_a_persons = turn.speaker != ASSISTANT or len(passage) <= _LONGEST_STEERING
    return _is_an_agents_note(turn) if turn.is_quoted else is_short_or_a_persons


def _is_an_agents_note(turn: Turn) -> bool:
    return turn.speaker == DOCUMENT and bool(turn.via and turn.via.reach == "agents")
