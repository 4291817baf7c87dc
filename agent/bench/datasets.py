"""Reads labelled histories: LoCoMo, LongMemEval, and the plain `turns` and `questions` format."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, cast

from ...memory import InputError
from ...memory.base.timestamps import parse_timestamp
from ...memory.transfer.json_stream import json_items, text_of

_LOCOMO_KINDS = {"1": "multi-hop", "2": "temporal", "3": "open-domain", "4": "single-hop"}
_LOCOMO_UNANSWERABLE = "5"


@dataclass(frozen=True)
class Question:
    text: str
    kind: str
    evidence: frozenset[str]
    answer: str | None = None
    at: datetime | None = None


@dataclass(frozen=True)
class History:
    turns: list[dict[str, Any]]
    """As `Memory.add_many` takes them."""
    questions: list[Question]
    is_one_chat: bool = True
    """False where sessions from elsewhere were stacked up, so that replaying them would tell nothing."""
    steering: Sequence[str] = ()
    """Later requests that need no memory, such as "commit this"."""
    prompts: Sequence[str] = ()
    """Later requests of any kind, with no labels."""


class _Node:
    """A value of the file that knows its place, so that a fault can name it."""

    def __init__(self, value: Any, place: str) -> None:
        self.value, self.place = value, place

    def fault(self, problem: str) -> InputError:
        return InputError(f"{self.place}: {problem}.")

    def fields(self) -> Mapping[str, Any]:
        if not isinstance(self.value, dict):
            raise self.fault("expected an object")
        return {key.strip().lower(): value for key, value in cast(dict[str, Any], self.value).items()}  # pyright: ignore[reportUnknownMemberType]

    def get(self, key: str) -> "_Node | None":
        value = self.fields().get(key)
        return None if value is None else _Node(value, f"{self.place}.{key}")

    def __getitem__(self, key: str) -> "_Node":
        if (found := self.get(key)) is None:
            raise self.fault(f"'{key}' is missing")
        return found

    def items(self) -> list["_Node"]:
        if not isinstance(self.value, list):
            raise self.fault("expected a list")
        return [_Node(each, f"{self.place}[{index}]") for index, each in enumerate(cast(list[Any], self.value))]  # pyright: ignore[reportUnknownMemberType]

    def text(self) -> str:
        if isinstance(self.value, dict | list | None):
            raise self.fault("expected text")
        return str(self.value)

    def label(self, key: str) -> str | None:
        return found.text() if (found := self.get(key)) else None

    def moment(self, key: str) -> datetime | None:
        return found.as_moment() if (found := self.get(key)) else None

    def as_moment(self) -> datetime:
        try:
            return parse_timestamp(self.text())
        except ValueError as error:
            raise self.fault(str(error)) from None


def read_histories(path: Path, limit: int | None = None) -> Iterator[History]:
    """Yield a file's histories one at a time, as LongMemEval's reach gigabytes. Any with no question is left out."""
    return islice(_histories(path), limit)


def _histories(path: Path) -> Iterator[History]:
    try:
        with path.open("rb") as file:
            for index, item in enumerate(json_items(text_of(file))):
                if item.fault:
                    raise InputError(f"{path} is not valid JSON: line {item.line}: {item.fault}.")
                if (history := _history(_Node(item.value, f"{path}[{index}]"))).questions:
                    yield history
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _history(node: _Node) -> History:
    for key, read in (("turns", _plain), ("conversation", _locomo), ("haystack_sessions", _longmemeval)):
        if node.get(key):
            return read(node)
    raise node.fault("expected 'turns', LoCoMo's 'conversation' or LongMemEval's 'haystack_sessions'")


def _plain(node: _Node) -> History:
    turns = [
        {"text": turn["text"].text(), "at": turn.moment("at")}
        | {key: turn.label(key) for key in ("speaker", "session", "ref")}
        for turn in node["turns"].items()
    ]
    refs = {turn["ref"] for turn in turns}
    questions: list[Question] = []
    for question in node["questions"].items():
        evidence = question["evidence"].items()
        if unknown := next((each for each in evidence if each.text() not in refs), None):
            raise unknown.fault(f"no turn has the ref '{unknown.text()}'")
        if evidence:
            kind, wanted = question.label("kind") or "all", frozenset(each.text() for each in evidence)
            questions.append(
                Question(question["text"].text(), kind, wanted, question.label("answer"), question.moment("at"))
            )
    steering, prompts = (
        [each.text() for each in own.items()] if (own := node.get(key)) else [] for key in ("steering", "prompts")
    )
    return History(turns, questions, steering=steering, prompts=prompts)


def _locomo(node: _Node) -> History:
    conversation = node["conversation"]
    sessions = [key for key in conversation.fields() if re.fullmatch(r"session_\d+", key)]
    turns: list[dict[str, Any]] = []
    for session in sorted(sessions, key=lambda name: int(name.partition("_")[2])):
        at = conversation[f"{session}_date_time"].as_moment()
        for turn in conversation[session].items():
            photo = f" [photo: {caption}]" if (caption := turn.label("blip_caption")) else ""
            said = {"text": turn["text"].text() + photo, "speaker": turn["speaker"].text()}
            turns.append(said | {"at": at, "session": session, "ref": turn["dia_id"].text()})
    refs = {turn["ref"] for turn in turns}
    questions: list[Question] = []
    for question in node["qa"].items():
        if (category := question["category"].text()) != _LOCOMO_UNANSWERABLE:
            named = re.findall(r"D\d+:\d+", " ".join(each.text() for each in question["evidence"].items()))
            if evidence := frozenset(named) & refs:
                kind = _LOCOMO_KINDS.get(category, category)
                questions.append(Question(question["question"].text(), kind, evidence, question.label("answer")))
    return History(turns, questions)


def _longmemeval(node: _Node) -> History:
    if node["question_id"].text().endswith("_abs"):
        return History([], [])
    names, dates, sessions = (node[f"haystack_{key}"].items() for key in ("session_ids", "dates", "sessions"))
    if not len(names) == len(dates) == len(sessions):
        raise node.fault("haystack_session_ids, haystack_dates and haystack_sessions differ in length")
    moments = [each.as_moment() for each in dates]
    turns: list[dict[str, Any]] = []
    evidence: set[str] = set()
    for index in sorted(range(len(sessions)), key=moments.__getitem__):
        for number, turn in enumerate(sessions[index].items()):
            said = {"text": turn["content"].text(), "speaker": turn["role"].text(), "ref": f"{index}:{number}"}
            turns.append(said | {"at": moments[index], "session": names[index].text()})
            if (turn.label("has_answer") or "").lower() == "true":
                evidence.add(said["ref"])
    text, kind = node["question"].text(), node["question_type"].text()
    question = Question(text, kind, frozenset(evidence), node.label("answer"), node.moment("question_date"))
    return History(turns, [question] if evidence else [], is_one_chat=False)
