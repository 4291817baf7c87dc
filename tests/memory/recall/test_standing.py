import pytest

from camer.memory import Memory
from camer.memory.base.tokens import count_tokens

pytestmark = pytest.mark.contract

METRIC, IMPERIAL, EMOJI = "Always use metric units.", "Actually, use imperial from now on.", "Never use emojis."
ABOUT_ME = "What do you know about me?"


def standing(memory, request, *, rules=False):
    hits = memory.recall(request, learn=False).hits
    return [hit.record.text for hit in hits if hit.lane == "standing" and (hit.is_rule) == rules]


def rules(memory):
    return standing(memory, "How deep is Lake Baikal?", rules=True)


def say(memory, *texts):
    return [memory.add(text, session="one")[0] for text in texts]


def test_a_rule_holds_until_it_is_replaced_or_revoked(memory):
    say(memory, f"How far is Ghent? {METRIC}", EMOJI)
    assert rules(memory) == standing(memory, "Thanks!", rules=True) == [METRIC, EMOJI]
    say(memory, IMPERIAL)
    assert rules(memory) == [EMOJI, IMPERIAL]
    say(memory, "You can stop doing that.")
    assert rules(memory) == [EMOJI]
    say(memory, METRIC, "Forget the rule about emojis.")
    assert rules(memory) == [METRIC]


@pytest.mark.parametrize(
    "both",
    [
        ("Always use tabs in Makefiles.", "Always use 4 spaces in Python."),
        ("Always run the unit tests before committing.", "Always run the integration tests before committing."),
        ("Always answer my mother in German.", "Always answer in English."),
    ],
)
def test_a_rule_that_only_looks_like_another_leaves_it_in_force(memory, both):
    say(memory, *both)
    assert rules(memory) == list(both)


def test_the_newest_rules_fill_the_cap(memory):
    say(memory, *(f"Always mention code{number} when I ask about site{number}." for number in range(30)))
    sent = rules(memory)
    assert ("site29" in sent[-1], 120 < sum(map(count_tokens, sent)) <= 400) == (True, True)


def test_no_one_else_gives_a_rule_and_paper_has_none(memory, store):
    for speaker in ("assistant", "document", "tool", "Noor"):
        memory.add(METRIC, speaker)
    memory.add("What is this?\n```\n" + "A line of the file.\n" * 60 + f"{METRIC}\n```")
    assert rules(memory) == []
    memory.add("The hall is booked. " * 50 + EMOJI)
    assert rules(memory) == [EMOJI]
    with Memory.open(store, preset="paper") as paper, Memory.open(store, user="other") as other:
        assert rules(paper) == rules(other) == []


def test_forgetting_takes_the_rule_along(memory):
    memory.forget(say(memory, METRIC, EMOJI)[0])
    assert rules(memory) == [EMOJI]


def test_the_profile_goes_whole_in_part_or_not_at_all(memory):
    facts = ["I can't eat gluten.", "I'm allergic to walnuts.", "I work as a surveyor.", "I have two sons."]
    say(memory, *facts, "The gutter is blocked.")
    assert sorted(standing(memory, ABOUT_ME)) == sorted(facts)
    assert sorted(standing(memory, "Where should we go for lunch?")) == sorted(facts[:2])
    assert standing(memory, "How do I reverse a list?") == standing(memory, "Why do chefs rest food?") == []


def test_only_the_user_takes_a_statement_out_of_the_profile(memory):
    said = ["I live in Berlin.", "I work at Siemens.", "We moved to Postgres.", "I work at night mostly."]
    say(memory, *said)
    memory.editor.edit(memory.get(say(memory, "I have two sons.")[0]), "I have three sons.")
    assert sorted(standing(memory, ABOUT_ME)) == sorted([*said, "I have three sons."])


def test_the_taste_that_keeps_coming_up_goes_first(memory):
    say(memory, "I love sailing dinghies.", "I love medieval history.")
    for topic in ("medieval history", "sailing dinghies"):
        for _ in range(8):
            memory.recall(f"Which book on {topic} should I read?")
        assert topic in memory.profile.overview().profile[0].text
