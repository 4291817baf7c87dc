"""Recall does not fall unnoticed, on a slice of each labelled set. The data is not in the repository."""

import json
import re
from pathlib import Path

import pytest
from processes import ROOT

DATA = ROOT.parent / "shared" / "data"

pytestmark = pytest.mark.heavy


def first_history(name):
    if not (DATA / name).exists():
        pytest.skip(f"no labelled histories at ../shared/data/{name}")
    return json.loads((DATA / name).read_text("utf-8"))[0]


def score(camer, history):
    Path("slice.json").write_text(json.dumps([history]))
    return camer("bench", "recall", "slice.json", "--method", "adaptive", "--json").json["slice.json"]["adaptive"]


def test_the_evidence_for_nine_sessions_of_locomo_is_found(camer):
    history = first_history("locomo-dev.json")
    sessions = history["conversation"].items()
    history["conversation"] = {key: value for key, value in sessions if not re.match(r"session_\d\d", key)}
    scores = score(camer, history)
    assert scores["questions"] == 86
    assert scores["search"] >= 0.825  # one question under what it scores
    assert scores["in_prompt"] >= 0.845
    assert scores["tokens"] <= 1_500 + 400  # with the profile


def test_preferences_that_were_said_once_are_found_long_after(camer):
    scores = score(camer, first_history("preferences-dev.json"))
    assert scores["questions"] == 10
    assert round(scores["search"] * 10) >= 9
    assert round(scores["in_prompt"] * 10) >= 9
