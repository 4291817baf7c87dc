"""Seeded, made-up conversation, to fill a store or to put distance between a fact and its use."""

import random
import re
from collections.abc import Iterator
from itertools import accumulate, count as counting, cycle, islice, product
from pathlib import Path
from typing import Any

from ..settings.yaml_file import read_yaml

_SYLLABLES = [
    consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "an", "el", "or")
]
_NAMES = 5_000
_SLOT = re.compile(r"\{(\w+)\}")


def read_data(name: str) -> Any:
    """Return the content of a YAML file in `data/`."""
    return read_yaml(Path(__file__).with_name("data") / name).data


def filler(count: int, seed: int = 0) -> list[str]:
    """Return unrelated sentences, which are all different up to about 1,100."""
    parts = read_data("filler.yaml")
    lines = [frame.format(subject) for frame, subject in product(parts["frames"], parts["subjects"])]
    random.Random(seed).shuffle(lines)
    return list(islice(cycle(lines), count))


class Chatter:
    """Makes chat of any length, with a vocabulary that keeps growing as a real one does."""

    def __init__(self, seed: int = 0) -> None:
        naming = random.Random(0)
        self._random = random.Random(seed)
        self._turn_numbers = counting()
        self._choices: dict[str, list[str]] = read_data("chatter.yaml")
        self._choices["subject"] = read_data("filler.yaml")["subjects"]
        self._choices["name"] = ["".join(naming.choices(_SYLLABLES, k=3)).title() for _ in range(_NAMES)]
        # Zipf's law: the nth choice comes up 1/n as often as the first.
        self._odds = {
            slot: list(accumulate(1 / rank for rank in range(3, len(each) + 3))) for slot, each in self._choices.items()
        }

    def message(self) -> str:
        return self._sentences("user", self._random.choice((1, 1, 2)))

    def reply(self, longest: int = 12) -> str:
        return self._sentences("assistant", self._random.randint(1, longest))

    def turns(self, count: int) -> Iterator[dict[str, str]]:
        """Yield messages and replies in turn, each short enough to be one memory."""
        for index in islice(self._turn_numbers, count):
            speaker, text = ("assistant", self.reply(3)) if index % 2 else ("user", self.message())
            yield {"speaker": speaker, "text": text, "session": f"session {index // 40}"}

    def _sentences(self, speaker: str, count: int) -> str:
        return _SLOT.sub(self._fill, " ".join(self._random.choices(self._choices[speaker], k=count)))

    def _fill(self, slot: re.Match[str]) -> str:
        if slot[1] in ("number", "ticket"):
            is_ticket = slot[1] == "ticket"
            return f"OPS-{self._random.randrange(10_000)}" if is_ticket else str(int(2 ** self._random.uniform(1, 10)))
        return self._random.choices(self._choices[slot[1]], cum_weights=self._odds[slot[1]])[0]
