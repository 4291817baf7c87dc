"""Whichever way a text comes in, its secret reaches no file."""

import asyncio
import json
import os
from pathlib import Path

import pytest
from browsing import signed_in
from mcp import Client
from provider import call
from serving import served

from camer.memory import Memory
from camer.memory.base import secrets
from camer.memory.base.secrets import MASK

VALUE = "Kettle_Drum_58"
SAID = f"The password for the staging db is {VALUE}"


def on_disk(home):
    return b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()).lower()


def listed(camer):
    return [record["text"] for record in camer("memory", "list", "--json").json]


def write_chat():
    Path("chat.json").write_text(json.dumps([{"role": "user", "content": SAID}]))
    return "chat.json"


def write_note():
    Path("note.md").write_text(f"{SAID}\n")
    return "note.md"


def by_chat(camer):
    camer("chat", stdin=f"{SAID}\n")


def by_attachment(camer):
    camer("ask", "What is this?", "--file", write_note())


def by_task(camer):
    camer("task", SAID)


def by_add(camer):
    camer("memory", "add", SAID)


def by_pin(camer):
    camer("memory", "pin", SAID)


def by_edit(camer):
    camer("memory", "add", "The staging db is in Oslo.")
    camer("memory", "edit", "1", SAID)


def by_imported_chat(camer):
    camer("memory", "import", write_chat())


def by_imported_note(camer):
    camer("memory", "import", write_note())


def by_edited_export(camer):
    camer("memory", "add", "The staging db is in Oslo.")
    camer("memory", "export", "all.jsonl", "--full")
    Path("other.jsonl").write_text(Path("all.jsonl").read_text().replace("The staging db is in Oslo.", SAID))
    camer("memory", "import", "other.jsonl")


def by_hook(camer):
    event = {"session_id": "one", "cwd": str(Path.cwd()), "prompt": SAID, "last_assistant_message": f"Yes. {SAID}"}
    for name in ("UserPromptSubmit", "Stop"):
        camer("hook", "claude-code", stdin=json.dumps(event | {"hook_event_name": name}))


def by_proxy(camer):
    with served() as proxy:
        proxy.say(SAID, f"Yes. {SAID}", f"Once more. {SAID}")


def by_mcp(camer):
    async def remember(url):
        async with Client(url) as client:
            await client.call_tool("remember", {"text": SAID})

    with served() as proxy:
        asyncio.run(remember(proxy.url.removesuffix("v1") + "mcp"))


def by_browser(camer):
    camer("memory", "add", "The staging db is in Oslo.")
    with signed_in() as http:
        http.post("memories/1/edit", data={"text": SAID}).raise_for_status()


def by_library(camer):
    with Memory.open(Path(os.environ["CAMER_HOME"], "memory.db")) as memory:
        memory.add_many([dict.fromkeys(("text", "speaker", "session", "ref"), SAID)])


@pytest.mark.parametrize("store_it", [door for name, door in dict(globals()).items() if name.startswith("by_")])
def test_a_secret_reaches_no_file(camer, provider, home, store_it):
    store_it(camer)
    assert any(f"staging db is {MASK}" in text for text in listed(camer))
    assert b"kettle" not in on_disk(home)


def test_a_secret_that_the_model_repeats_without_its_label_is_masked_too(camer, provider, home):
    provider.script(call("remember", text=f"Staging takes {VALUE}."), f"I will use {VALUE} there.", "Yes.")
    run = camer("chat", stdin=f"{SAID}\nAre you sure?\n")
    assert f"I will use {VALUE} there." in run.out
    assert f"I will use {VALUE} there." in provider.prompt()
    assert f"I will use {MASK} there." in listed(camer)
    assert b"kettle" not in on_disk(home)


ECHO = f"I will connect with {VALUE} from now on."
EXCHANGE = [{"role": "user", "content": SAID}, {"role": "assistant", "content": ECHO}]


def echo_by_hook(camer, provider):
    lines = [{"type": each["role"], "uuid": each["role"], "sessionId": "one", "message": each} for each in EXCHANGE]
    lines[1]["parentUuid"] = "user"
    Path("session.jsonl").write_text("\n".join(map(json.dumps, lines)))
    event = {"session_id": "one", "cwd": str(Path.cwd()), "transcript_path": "session.jsonl"}
    for name, said in (("UserPromptSubmit", {"prompt": SAID}), ("Stop", {"last_assistant_message": ECHO})):
        camer("hook", "claude-code", stdin=json.dumps(event | said | {"hook_event_name": name}))


def echo_by_hook_that_resends_the_prompt(camer, provider):
    event = {"session_id": "one", "cwd": str(Path.cwd()), "prompt": SAID, "prompt_response": ECHO}
    for name in ("BeforeAgent", "AfterAgent", "AfterAgent"):
        camer("hook", "gemini", stdin=json.dumps(event | {"hook_event_name": name}))


def echo_by_proxy(camer, provider):
    provider.script(ECHO, "Yes.")
    with served() as proxy:
        proxy.say(SAID)
        proxy.say(SAID, ECHO, "Are you sure?")
    assert ECHO in provider.prompt()


def echo_by_resent_history(camer, provider):
    with served() as proxy:
        proxy.say(SAID, ECHO, "Are you sure?")


def echo_by_import(camer, provider):
    Path("chat.json").write_text(json.dumps(EXCHANGE))
    for _ in range(2):
        camer("memory", "import", "chat.json")


@pytest.mark.parametrize("store_it", [door for name, door in dict(globals()).items() if name.startswith("echo_by_")])
def test_a_reply_from_elsewhere_that_repeats_its_messages_secret_is_stored_once_and_masked(
    camer, provider, home, store_it
):
    store_it(camer, provider)
    assert listed(camer).count(ECHO.replace(VALUE, MASK)) == 1
    assert b"kettle" not in on_disk(home)


@pytest.mark.parametrize("store_it", [echo_by_import, echo_by_resent_history])
def test_a_forgotten_reply_that_repeated_a_secret_does_not_return(camer, provider, store_it):
    store_it(camer, provider)
    camer("memory", "forget", "--containing", "from now on", "--yes")
    store_it(camer, provider)
    assert not [text for text in listed(camer) if "from now on" in text]


def test_a_scripts_variable_is_masked_by_its_name(memory):
    for name in ("db_password", "band"):
        memory.variables.save("job", name, VALUE)
    assert memory.variables.of("job") == {"db_password": MASK, "band": VALUE}


def test_an_imported_secret_is_counted_and_not_added_twice(camer):
    first, second = (camer("memory", "import", write_chat(), "--json").json for _ in range(2))
    assert (first["messages"], first["masked"], second["messages"]) == (1, 1, 0)


@pytest.fixture
def unmasked(camer, monkeypatch):
    """Runs a command as a release would whose rules miss the secret."""

    def run(*arguments):
        with monkeypatch.context() as earlier:
            earlier.setattr(secrets, "said", lambda text, lowered: ())
            camer(*arguments)

    return run


def test_a_chat_that_was_stored_unmasked_is_not_imported_again(camer, unmasked):
    unmasked("memory", "import", write_chat())
    camer("memory", "import", "chat.json")
    assert listed(camer) == [SAID]


@pytest.mark.parametrize("write", [write_chat, write_note])
def test_what_was_stored_unmasked_and_then_forgotten_does_not_return_masked(camer, home, unmasked, write):
    unmasked("memory", "import", file := write())
    assert listed(camer) == [SAID]
    camer("memory", "forget", "--containing", VALUE, "--yes")
    camer("memory", "import", file)
    assert (listed(camer), b"kettle" in on_disk(home)) == ([], False)


def test_an_export_with_a_secret_does_not_bring_back_what_was_forgotten_masked(camer, unmasked):
    unmasked("memory", "add", SAID, "--store", "old.db")
    camer("memory", "export", "old.jsonl", "--store", "old.db")
    camer("memory", "import", "old.jsonl")
    camer("memory", "forget", "--containing", "staging db", "--yes")
    camer("memory", "import", "old.jsonl")
    assert listed(camer) == []
