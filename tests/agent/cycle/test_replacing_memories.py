"""The model may replace a memory only when nothing but the user can have put it up to that."""

from pathlib import Path

import pytest
from provider import call

LETTER = "The lighthouse keeper counted forty ships."


@pytest.fixture
def bank(memory):
    return memory.add("My bank is Barclays.")[0]


def replace(old):
    return call("remember", text="The user banks with Monzo.", replaces=old)


@pytest.mark.parametrize("speaker", ["document", "tool"])
def test_no_memory_is_replaced_while_outside_text_is_recalled(provider, camer, memory, bank, speaker):
    memory.add(LETTER, speaker)
    provider.script(replace(bank))
    camer("ask", "How many ships did the lighthouse keeper count?")
    assert LETTER in provider.prompt(0)
    assert memory.get(bank).superseded_by is None


@pytest.mark.parametrize(("speaker", "replaced"), [("document", False), ("user", True)])
def test_a_memory_is_replaced_only_if_a_search_found_no_outside_text(provider, camer, memory, bank, speaker, replaced):
    memory.add(LETTER, speaker, session="letters")
    provider.script(call("search_memory", query="lighthouse"), replace(bank))
    camer("ask", "I changed my bank to Monzo.")
    assert LETTER not in provider.prompt(0)
    assert LETTER in provider.prompt()
    assert (memory.get(bank).superseded_by is not None) == replaced


def test_no_memory_is_replaced_just_after_a_file_was_attached(provider, camer, memory, bank):
    Path("letter.txt").write_text(LETTER)
    camer("ask", "Summarise this letter.", "-f", "letter.txt", "--session", "post")
    provider.script(replace(bank))
    camer("ask", "I changed my bank to Monzo.", "--session", "post")
    assert len(provider.tool_results()) == 1
    assert memory.get(bank).superseded_by is None


def test_a_pinned_memory_is_never_replaced(provider, camer, memory, bank):
    memory.pin(bank)
    provider.script(replace(bank))
    camer("ask", "I changed my bank to Monzo.")
    assert len(provider.tool_results()) == 1
    assert memory.get(bank).superseded_by is None
