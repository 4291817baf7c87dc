from pathlib import Path

import pytest
import yaml

from camer.memory.profile.noticing import find_rules_and_facts

SETS = yaml.safe_load(Path(__file__).with_name("rule_sentences.yaml").read_text("utf-8"))


def marked(text):
    return [(mark.kind, text[mark.start : mark.stop]) for mark in find_rules_and_facts(text)]


def has_rule(text):
    return any(kind in ("rule", "revocation") for kind, _ in marked(text))


@pytest.mark.parametrize("name", SETS)
def test_most_rules_are_noticed_and_nothing_else_is_taken_for_one(name):
    assert [text for text in SETS[name]["others"] if has_rule(text)] == []
    missed = [text for text in SETS[name]["rules"] if not has_rule(text)]
    assert len(missed) <= 4, missed


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I always take the tram.", [("habits", "I always take the tram.")]),
        ("I'm vegan, find me a soup.", [("diet", "I'm vegan")]),
        ("Am I allergic to latex?", []),
        ("If I live in Spain, I pay less.", []),
        ('She wrote "I am a nurse. Never use jargon." on the form.', []),
        ("I like those suggestions.", []),
        ("From now on:\n- no tables\n- be brief", [("rule", "- no tables"), ("rule", "- be brief")]),
    ],
)
def test_only_the_sentence_that_lasts_is_marked(text, expected):
    assert marked(text) == expected
