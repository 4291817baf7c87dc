"""The model keeps the profile up, on the user's own words alone."""

from datetime import datetime, timedelta
from pathlib import Path

import pytest
from provider import call

from camer.agent import Agent
from camer.memory.profile.noticing import own_clauses

SOON, LATER = (datetime.now().astimezone().date() + timedelta(days) for days in (3, 9))
BILL, ALLERGY, TOWN = "Pay the water bill", "I am allergic to penicillin.", "I live in York."


def update(change, words, **more):
    return call("update_profile", change=change, words=words, **more)


def held(memory):
    listed = memory.profile.overview()
    return {each.text: each.due for each in (*listed.rules, *listed.profile, *listed.open)}


@pytest.fixture
def bill(memory):
    return memory.editor.add_open_item(BILL, str(SOON))


@pytest.mark.parametrize(("change", "due"), [("done", None), ("end", None), ("move", LATER)])
def test_a_change_is_shown_with_a_command_that_undoes_it(provider, camer, memory, bill, change, due):
    provider.script(update(change, "water bills", due=str(due or "")), "Noted.")
    shown = camer("ask", "What about that one?").err
    assert BILL in provider.prompt(0)
    assert held(memory) == ({BILL: due} if due else {})
    (line,) = [each for each in shown.splitlines() if "(undo: camer " in each]
    camer(*line.partition("(undo: camer ")[2].rstrip(")").split())
    assert held(memory) == {BILL: SOON}


@pytest.mark.contract
def test_undo_takes_back_every_change_of_the_exchange(provider, camer, memory, bill):
    changes = update("move", "water", due=str(LATER)), update("done", "water"), update("add", "the shed", due="friday")
    provider.script(*changes, "Noted.")
    camer("chat", stdin="Sorted, now the shed\n/undo\n")
    assert [each.partition(":")[0] for each in provider.tool_results()] == ["Moved", "Closed", "In the profile"]
    assert held(memory) == {BILL: SOON}


def test_a_change_is_shown_though_the_cycle_then_fails(provider, camer, bill):
    provider.script(update("done", "water"))
    assert f'Done: "{BILL}"' in camer("ask", "I paid it.", "--max-steps", 1, code=3).err


def test_an_earlier_change_does_not_count_as_outside_text(provider, camer, memory, bill):
    provider.script(update("move", "water", due=str(LATER)), "Moved.", update("done", "water"), "Good.")
    camer("chat", stdin="Can that wait?\nI paid it.\n")
    assert BILL not in held(memory)


def test_ending_a_rule_leaves_the_other(provider, camer, memory):
    memory.add("Never use emojis.")
    memory.add("Always answer in metric units.")
    provider.script(update("end", "emojis"), "Fine.")
    camer("ask", "You can stop doing that.")
    assert list(held(memory)) == ["Always answer in metric units."]


def test_a_wrong_call_changes_nothing_and_says_what_to_do(provider, camer, memory, bill):
    memory.editor.add_open_item("Pay the gas bill")
    memory.add(ALLERGY)
    before = held(memory)
    wrong = {
        "Pay the gas bill": update("done", "bill"),
        BILL: update("done", "invoice"),
        "no entry": update("end", ""),
        "quote it whole": update("end", "penicillin"),
        "as `due`": update("move", "water"),
        "not a date": update("move", "water", due="whenever"),
        "own words": update("add", "The user is a pilot"),
    }
    provider.script(*wrong.values(), "Which one?")
    camer("ask", "What about that one?")
    for hint, result in zip(wrong, provider.tool_results(), strict=True):
        assert result.startswith("Error")
        assert hint in result
    assert held(memory) == before


@pytest.mark.parametrize("fact", ["the hives are on the allotment", "I am allergic to penicillin"])
def test_a_quotation_becomes_one_entry_and_the_message_one_memory(provider, camer, memory, fact):
    provider.script(update("add", fact.lower()), "Noted.")
    shown = camer("ask", message := f"{fact}, what should I know?").err
    assert list(held(memory)) == [fact]
    assert shown.count("(undo: camer memory profile --drop") == 1
    assert [each.text for each in memory] == [message, "Noted."][: len(memory)]


@pytest.mark.parametrize(
    ("message", "quotation", "added"),
    [
        ("Well, I’m not a vegan, any ideas?", "a vegan.", "I’m not a vegan"),
        ("I’m  a nurse. Any ideas?", "i'm a nurse", "I’m  a nurse."),
        ("我养蜜蜂，种什么花好？", "养蜜蜂", "我养蜜蜂"),
        ("Fix this\n```\nI am a pilot\n```", "I am a pilot", None),
        ("Reply to this\n> I am a pilot", "I am a pilot", None),
        ('She wrote "I am a pilot now" to me.', "I am a pilot", None),
        ("I keep bees.", " . ", None),
    ],
)
def test_only_whole_clauses_of_the_senders_own_can_be_quoted(message, quotation, added):
    assert own_clauses(message, quotation) == added


@pytest.mark.parametrize("attached", [True, False])
def test_nothing_changes_while_a_files_text_is_in_view(provider, camer, memory, bill, attached):
    Path("mail.txt").write_text("The water bill is paid.")
    reading = [] if attached else [call("read_file", path="mail.txt")]
    provider.script(*reading, update("done", "water"), update("add", "Read the mail"), "Read.")
    camer("ask", "Read the mail.", *(["-f", "mail.txt"] if attached else []))
    assert all("in view" in each for each in provider.tool_results()[-2:])
    assert held(memory) == {BILL: SOON}


def test_a_pin_is_never_changed(provider, camer, memory, bill):
    memory.pin(bill.id)
    provider.script(update("done", "water"), "Sorry.")
    camer("ask", "I paid it.")
    assert memory.get(bill.id).pinned
    assert memory.profile.entry(bill.uid).state == "kept"


def test_only_a_typed_and_saved_conversation_has_the_tool(provider, camer):
    camer("ask", "Hello?")
    camer("ask", "Hello?", "--no-save")
    camer("ask", "-", stdin="Hello?")
    camer("task", "Say hello.")
    with Agent() as agent:
        agent.ask("Hello?")
    assert ["update_profile" in str(each["tools"]) for each in provider.requests] == [True, False, False, False, False]


def test_replacing_a_memory_takes_no_other_entry_with_it(provider, camer, memory):
    (old,) = memory.add(f"{TOWN} {ALLERGY}")
    provider.script(call("remember", text="The user lives in Hull.", replaces=old), update("end", "York"), "Noted.")
    camer("ask", "We moved.")
    assert "update_profile" in provider.tool_results()[0]
    assert (ALLERGY in held(memory), TOWN in held(memory)) == (True, False)
