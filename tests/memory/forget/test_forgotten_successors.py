from pathlib import Path

import pytest
from provider import call
from serving import served

FRENCH, GERMAN = "Always answer in French.", "Always answer in German."


def current(camer, *flags):
    return [each["text"] for each in camer("memory", "list", "--json", *flags).json if not each["superseded_by"]]


def rules(camer, *flags):
    return [each["text"] for each in camer("memory", "profile", "--json", *flags).json["rules"]]


def badges(camer, *numbers):
    camer("memory", "pin", f"My badge is {numbers[0]}.")
    for old, number in enumerate(numbers[1:], 1):
        camer("memory", "edit", old, f"My badge is {number}.")


@pytest.mark.contract
@pytest.mark.parametrize("how", [(3,), (2, 3), ("--containing", "7734")])
def test_forgetting_an_edit_leaves_the_old_text_as_history_and_says_that_the_pin_goes(camer, how):
    badges(camer, 1190, 5521, 7734)
    told = " ".join(camer("memory", "forget", *how, "-y").err.split())
    assert "no longer sent with every prompt after this: 3" in told
    assert f"camer memory edit {1 if 2 in how else 2} --undo" in told
    assert (current(camer), "by a forgotten memory" in " ".join(camer("memory", "show", 1).out.split())) == ([], True)
    camer("memory", "edit", 1, "--undo")
    assert current(camer) == ["My badge is 1190."]


def test_history_without_a_successor_is_sent_as_replaced_and_can_be_edited_or_said_again(camer, provider):
    badges(camer, 1190, 7734)
    with served() as proxy:
        report = proxy.http.delete("/memories/2").json()
    assert (report["unpinned"], report["still_superseded"]) == ([2], [1])
    camer("ask", "What is my badge?", "--no-save")
    assert 'since replaced: "My badge is 1190."' in provider.prompt()
    camer("memory", "edit", 1, "My badge is 8002.")
    assert current(camer) == ["My badge is 8002."]
    camer("memory", "forget", 3, "-y")
    camer("memory", "add", "My badge is 1190.")
    assert current(camer) == ["My badge is 1190."]


def test_it_stays_history_through_an_export_and_a_restore(camer):
    badges(camer, 1190, 7734)
    camer("backup", "before.db")
    camer("memory", "export", "before.jsonl")
    camer("memory", "forget", 2, "-y")
    camer("memory", "export", "after.jsonl")
    camer("memory", "import", "after.jsonl", "--store", "other.db")
    assert (
        len(camer("memory", "list", "--json", "--store", "other.db").json),
        current(camer, "--store", "other.db"),
    ) == (1, [])
    camer("memory", "import", "before.jsonl")
    assert current(camer) == []
    camer("restore", "before.db", "--yes")
    assert current(camer) == []


def test_a_sync_does_not_make_a_passage_current_whose_edit_was_forgotten(camer):
    Path("note.md").write_text("The bins go out on Monday.")
    camer("memory", "import", "note.md")
    camer("memory", "edit", 1, "The bins go out on Friday.")
    camer("memory", "forget", 2, "-y")
    camer("memory", "import", "note.md")
    assert current(camer) == []


@pytest.mark.contract
@pytest.mark.parametrize("ending", [("edit", 1, GERMAN), ("add", GERMAN), ("add", "Forget the rule about French.")])
def test_a_rule_does_not_come_back_when_what_ended_it_is_forgotten(camer, ending):
    camer("memory", "add", FRENCH)
    camer("memory", *ending)
    assert FRENCH not in rules(camer)
    camer("memory", "forget", 2, "-y")
    assert rules(camer) == []
    camer("memory", *(("edit", 1, "--undo") if "edit" in ending else ("profile", "--keep", 1)))
    assert rules(camer) == [FRENCH]


def test_a_rule_that_one_scope_overrode_is_not_lost_with_the_override(camer):
    camer("memory", "add", FRENCH)
    camer("memory", "add", GERMAN, "--scope", "work")
    camer("memory", "forget", 2, "-y", "--scope", "work")
    assert rules(camer) == [FRENCH]


@pytest.mark.contract
def test_undo_leaves_one_version_current_with_the_pin(camer):
    badges(camer, *(numbers := (1190, 5521, 7734)))
    for version in (1, 3, 2, 1, 2, 3):
        camer("memory", "edit", version, "--undo")
        pinned = [each["id"] for each in camer("memory", "list", "--pinned", "--json").json]
        assert (current(camer), pinned) == ([f"My badge is {numbers[version - 1]}."], [version])


def test_undo_covers_every_passage_of_a_long_edit(camer):
    camer("memory", "add", "My badge is 1190.")
    long = " ".join(f"Door {number} opens with badge {number * 37}." for number in range(60))
    ids = camer("memory", "edit", 1, long, "--json").json["ids"]
    camer("memory", "edit", 1, "--undo")
    assert len(ids) > 1 and current(camer) == ["My badge is 1190."]
    camer("memory", "edit", ids[0], "--undo")
    assert " ".join(current(camer)) == long


def test_taking_back_or_undoing_what_the_agent_replaced_loses_nothing(camer, provider):
    camer("memory", "add", "I drive a Fiat.")
    replace = call("remember", text="The user drives a Volvo.", replaces=1)
    provider.script(replace, "Done.", replace, "Done.")
    camer("chat", stdin="I drive a Volvo.\n/undo\n")
    assert current(camer) == ["I drive a Fiat."]
    camer("ask", "I drive a Volvo.")
    camer("memory", "edit", 1, "--undo")
    assert {"I drive a Fiat.", "The user drives a Volvo."} <= set(current(camer))
