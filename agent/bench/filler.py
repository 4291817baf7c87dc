"""Seeded, unrelated chatter, to put distance between what is said and when it is needed."""

import random
from itertools import cycle, islice, product
from pathlib import Path

from ..settings.yaml_file import read_yaml

DATA = Path(__file__).with_name("data")


def filler(count: int, seed: int = 0) -> list[str]:
    """All different, up to about 1,100."""
    parts = read_yaml(DATA / "filler.yaml").data
    lines = [frame.format(subject) for frame, subject in product(parts["frames"], parts["subjects"])]
    random.Random(seed).shuffle(lines)
    return list(islice(cycle(lines), count))
