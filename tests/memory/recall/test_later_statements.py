import pytest

from camer.agent.bench.filler import filler
from camer.memory.understand.values import give_rival_values

OLD, NEW = "My allotment rent is 40 pounds a year.", "The council bills me 65 for the vegetable plot."


def brought_along(memory, statement):
    found = [hit.record.text for hit in memory.search(statement, with_later=True)]
    return found[: found.index(statement)]


@pytest.mark.contract
def test_a_new_value_comes_along_unannounced_and_an_unrelated_change_does_not(memory):
    memory.add_many({"text": text} for text in [OLD, *filler(60), NEW, "I no longer wear a watch."])
    assert (brought_along(memory, OLD), brought_along(memory, NEW)) == ([NEW], [])


@pytest.mark.parametrize(("speaker", "text"), [("Ines", NEW), ("user", "is my allotment rent 65 pounds a year")])
def test_neither_another_persons_statement_nor_a_question_does(memory, speaker, text):
    memory.add_many({"text": each} for each in [OLD, *filler(60)])
    memory.add(text, speaker)
    assert brought_along(memory, OLD) == []


@pytest.mark.parametrize(
    ("first", "second", "rivals"),
    [
        ("Choir is on Monday.", "We sing on Thursdays.", True),
        ("I fly from Gatwick.", "We leave from Luton.", True),
        ("I fly from Gatwick.", "We leave Gatwick with Ines.", False),
        ("I have 3 cats.", "Cats sleep on Sundays.", False),
    ],
)
def test_rival_values_are_of_one_kind_and_differ(first, second, rivals):
    assert give_rival_values(first, second) == rivals
