from datetime import UTC, datetime

import pytest

from camer.memory.recall.redundancy import adds_nothing
from camer.memory.records import Record
from camer.memory.understand.speech import last_question, question_share, statements


@pytest.mark.parametrize(
    "text",
    [
        "where is my passport",
        "wheres the spare tyre",
        "When did we repaint the shed.",
        "ok so what time does my train leave",
        "how many eggs do I need",
        "which drawer has my charger",
        "who wrote Middlemarch",
        "how to descale my kettle",
        "did I lock the garage",
        "is my visa still valid",
        "can you check settings.py for me",
        "sorry, I forget, where do we keep the stamps",
        "remind me when my lease ends",
        "Please tell me about my pension.",
        "any idea why my build fails",
        "Explain monads.",
        "Write a limerick about my cat",
        "I was wondering if my parcel came",
    ],
)
def test_a_question_or_a_bare_request_states_nothing(text):
    assert (question_share(text), statements(text)) == (1, ())


@pytest.mark.parametrize(
    "text",
    [
        "When I was ten, we moved",
        "when Tom arrived we had already eaten",
        "What a day",
        "How lovely that was",
        "What I need is a holiday",
        "what worries me is the roof",
        "What matters is the price.",
        "What's more, I got the job.",
        "Which is why I left.",
        "Where we live there is no bus",
        "Did my first triathlon today",
        "Was the best meal of my life",
        "Had I known, I would have stayed.",
        "Will is my cousin",
        "Can't stand jazz",
        "do it",
        "List prices went up again",
        "Remind me that the rent is due on the 3rd",
        "Give me distances in miles from now on",
    ],
)
def test_a_statement_may_open_like_a_question(text):
    assert statements(text) == (text,)


def test_a_heading_is_not_what_a_text_asks():
    assert last_question("How does it work\nIt pumps heat.") is None
    assert last_question("Two are free. which one do you want") == "which one do you want"


def said(number, text):
    return Record(number, text, "user", datetime(2025, 1, number, tzinfo=UTC), None, None, (), 1, 0, "short")


@pytest.mark.parametrize("asked", ["Is the gate locked?", "is the gate locked", "I am home. Is the gate locked?"])
def test_a_statement_never_gives_way_to_a_question(asked):
    assert not adds_nothing(said(1, "The gate is locked."), said(2, asked))
    assert adds_nothing(said(1, asked), said(2, asked.upper()))
