import json
import re
from pathlib import Path

import pytest
from processes import ROOT
from provider import Fail, call

from camer.memory.base.tokens import count_tokens

pytestmark = pytest.mark.also_warm

HOSTILE = "[bold red]x[/bold red] [/oops] \x1b[2J\x1b]0;title\x07 \x9b31m :smile:"


def remembered(camer):
    return [record["text"] for record in camer("memory", "list", "--json").json]


def test_memories_can_be_added_found_shown_and_forgotten(camer):
    (dog,) = camer("memory", "add", "My dog is called Biscuit.", "--json").json["ids"]
    camer("memory", "add", "-", stdin="The boiler was serviced in May.\n")
    assert camer("memory", "search", "pet", "name", "--json").json[0]["id"] == dog
    assert "biscuit" in camer("memory", "show", dog).out
    assert camer("memory", "stats", "--json").json["memories"] == 2
    assert "no memory 99" in camer("memory", "forget", dog, 99, code=1).err
    assert camer("memory", "forget", dog, "-y", "--json").json["forgotten"] == [dog]
    assert remembered(camer) == ["The boiler was serviced in May."]
    assert "no memory" in camer("memory", "show", 10**30, "--json", code=1).json["error"]


def test_sessions_are_listed_and_shown_for_their_user_alone(provider, camer):
    camer("ask", "Plan the trip to Oslo.", "--session", "oslo")
    (session,) = camer("sessions", "--json").json
    assert (session["name"], session["exchanges"]) == ("oslo", 1)
    assert camer("sessions", "--json", "list").json == [session]
    assert [turn["role"] for turn in camer("sessions", "show", "oslo", "--json").json["turns"]] == ["user", "assistant"]
    assert "no session" in camer("sessions", "show", "oslo", "--user", "bo", code=1).err
    assert camer("cost", "--user", "bo").out == "No model calls yet.\n"
    assert camer("cost", "--session", "oslo", "--json").json["cost_usd"] == 0.00021


def test_output_and_memories_are_shown_as_text(provider, camer):
    provider.script(HOSTILE)
    shown = [
        camer("ask", f"Say this back: {HOSTILE}"),
        *(camer("memory", *rest) for rest in (["list"], ["show", 1], ["search", "bold red"])),
        camer("sessions", "show"),
    ]
    for run in shown:
        assert "[bold red]x[/bold red] [/oops]" in run.out
        assert ":smile:" in run.out
        assert not set(run.out) & set("\x1b\x07\x9b")


def test_doctor_reports_each_part_and_calls_the_model_only_if_asked(provider, camer, store):
    assert [check["ok"] for check in camer("doctor", "--json").json["checks"]] == [True] * 5
    assert provider.requests == []
    provider.script(Fail(401, "Bad key"))
    assert "OPENAI_API_KEY" in camer("doctor", "--call", code=1).out
    store.write_text("not a database, just some notes")
    assert "not a camer store" in camer("doctor", code=1).out


def test_a_chat_without_a_terminal_takes_a_message_a_line(provider, camer):
    provider.script("**One**", Fail(401, "Bad key"), "Three")
    run = camer("chat", stdin="First?\r\n\nSecond?\n/etc/hosts is what?\n/quit\nNever sent.\n", code=1)
    assert run.out == "**One**\nThree\n"
    assert provider.prompt().endswith("/etc/hosts is what?")


def test_a_json_chat_prints_an_object_for_each_message(provider, camer):
    lines = camer("chat", "--json", stdin="First?\nSecond?\n").out.splitlines()
    assert [json.loads(line)["answer"] for line in lines] == ["Noted.", "Noted."]


def test_continue_picks_up_the_last_chat_and_new_leaves_it(provider, camer):
    camer("chat", stdin="Let us discuss otters.\n")
    camer("ask", "An unrelated question?")
    camer("chat", "-c", stdin="Go on.\n/new\nStart over.\n")
    assert provider.requests[-2]["messages"][1]["content"] == "Let us discuss otters."
    assert len(provider.requests[-1]["messages"]) == 2


def test_undo_takes_back_the_exchange_and_only_its_own_memories(provider, camer):
    camer("memory", "add", "I live in Berlin.")
    before = camer("memory", "list", "--json").json
    provider.script(call("remember", text="The user's home is in Germany."), "Berlin is a large city.")
    camer("chat", stdin="I live in Berlin.\n/undo\n")
    (after,) = camer("memory", "list", "--json").json
    assert (after["id"], after["at"]) == (before[0]["id"], before[0]["at"])
    assert camer("sessions", "--json").json == []
    usage = camer("ask", "Anything new?", "--json").json["usage"]
    assert usage["full_context_tokens"] == usage["session_context_tokens"] + count_tokens("I live in Berlin.")
    assert camer("cost", "--json").json["calls"] == 3


def test_retry_replaces_the_answer_everywhere(provider, camer):
    provider.script("The capital of Australia is Sydney.", "The capital of Australia is Canberra.")
    camer("chat", stdin="What is the capital of Australia?\n/retry\n")
    assert "Sydney" not in provider.prompt() + camer("sessions", "show").out
    assert remembered(camer) == ["What is the capital of Australia?", "The capital of Australia is Canberra."]


def test_the_slash_commands_see_and_change_things(provider, camer):
    lines = [
        "/help",
        "/remember My dog is called Biscuit.",
        "/memories",
        "/model openai/gpt-4o",
        "What is my dog called?",
    ]
    out = camer("chat", stdin="\n".join([*lines, "/why", "/cost", "/forget 1"])).out
    for expected in ("/retry", "Remembered as 1", "standing", "$0.0035", "Forgot 1"):
        assert expected in out
    assert [request["model"] for request in provider.requests] == ["gpt-4o"]


def test_a_wrong_slash_command_is_explained_and_never_sent(provider, camer):
    err = camer("chat", stdin="/memorys\n/forget it\n/remember\n/undo\n", code=2).err
    for expected in ("Did you mean '/memories'", "Expected the ids", "/remember TEXT", "no exchange"):
        assert expected in err
    assert provider.requests == []


def test_files_and_stdin_are_attached_only_when_asked_for(provider, camer):
    Path("notes.md").write_bytes(b"\xef\xbb\xbfRent is due on the 3rd.\r\n```\r\n")
    camer("ask", "Summarise.", "-f", "notes.md", "-f", "-", stdin="Piped words.")
    assert "````\nRent is due on the 3rd.\n```\n" in provider.prompt()
    assert "Piped words." in provider.prompt()
    camer("ask", "Only this.", stdin="Unread input.")
    assert "Unread" not in provider.prompt()
    Path("photo.png").write_bytes(b"\x89PNG\0\0")
    assert "damaged image" in camer("ask", "Look.", "-f", "photo.png", code=2).err
    Path("program").write_bytes(b"\x7fELF\0\0\0\x01\0")
    assert "Convert it to UTF-8" in camer("ask", "Look.", "-f", "program", code=2).err
    assert "Cannot read nope" in camer("ask", "Look.", "-f", "nope", code=2).err


def test_the_python_example_in_the_docs_runs(provider, capsys):
    exec((ROOT / "docs/python.md").read_text().split("```python")[1].split("```")[0], {})
    assert capsys.readouterr().out == "Noted.\n"


def test_the_links_in_the_docs_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else ()
            anchors = {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}
            assert not anchor or anchor in anchors, (page.name, name, anchor)
