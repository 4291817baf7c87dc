"""Another process forgets something while a model is answering a prompt that held it."""

import json
from pathlib import Path

import pytest
from provider import Say, call
from serving import served

from camer.memory import Memory

FACT, QUESTION, ECHO = "My tortoise is called Wendell.", "What is my tortoise called?", "He goes by Wendell."


@pytest.fixture
def meanwhile(store):
    """A reply that the provider gives only once the first memory, or a text, has been forgotten."""

    def scripted(reply, containing=None):
        def answer(request):
            assert "Wendell" in json.dumps(request)
            with Memory.open(store) as other:
                if containing:
                    other.forgetting.carry_out(other.forgetting.containing(containing))
                else:
                    assert other.forget(1)
            return reply

        return answer

    return scripted


def stored(camer):
    return camer("memory", "export", "--full").out


@pytest.mark.contract
@pytest.mark.parametrize("held_as", ["memory", "pin", "history"])
def test_the_reply_is_delivered_and_not_stored(camer, provider, meanwhile, held_as):
    camer(*{"memory": ("memory", "add"), "pin": ("memory", "pin"), "history": ("ask", "--session", "s")}[held_as], FACT)
    provider.script(meanwhile(ECHO))
    run = camer("ask", QUESTION, "--session", "s")
    assert ECHO in run.out and "not stored" in run.err
    assert "Wendell" not in stored(camer) and QUESTION in stored(camer)


def test_a_reply_that_does_not_repeat_it_is_stored(camer, provider, meanwhile):
    camer("memory", "add", FACT)
    provider.script(meanwhile("A tortoise likes dandelions."))
    camer("ask", "What can I feed my tortoise?")
    assert "dandelions" in stored(camer)


def test_no_step_of_the_cycle_stores_it(camer, provider, meanwhile):
    camer("memory", "add", FACT)
    calls = [("remember", {"text": "The pet is Wendell."}), ("read_file", {"path": "Wendell.txt"})]
    provider.script(meanwhile(Say(ECHO, calls)), ECHO)
    camer("ask", QUESTION)
    assert "Wendell" not in stored(camer)


def test_a_task_keeps_it_out_of_its_plan_and_a_script_out_of_its_variables(camer, provider, meanwhile, store):
    camer("memory", "add", FACT)
    Path("job.yaml").write_text(json.dumps({"sessions": [{"steps": [{"task": QUESTION, "save_as": "pet"}]}]}))
    provider.script(meanwhile(call("split_task", subtasks=["Spell Wendell"])), call("mark_done", result=ECHO), ECHO)
    camer("run", "job.yaml", "--store", store)
    assert not any(
        b"wendell" in file.read_bytes().lower() for file in store.parent.glob("memory.db*") if file.is_file()
    )


def test_a_cycle_whose_own_message_is_forgotten_still_answers(camer, provider, meanwhile):
    provider.script(meanwhile(Say("Noting it.", [("remember", {"text": FACT})]), containing="Wendell"), ECHO)
    assert ECHO in camer("ask", FACT).out
    assert "Wendell" not in stored(camer)


@pytest.mark.parametrize("held_as", ["memory", "history", "message"])
def test_the_proxy_does_not_store_it_then_or_when_the_client_sends_it_again(camer, provider, meanwhile, held_as):
    said = {"memory": [QUESTION], "history": [FACT, "Noted.", QUESTION], "message": [FACT]}[held_as]
    if held_as == "memory":
        camer("memory", "add", FACT)
    provider.script(meanwhile(ECHO, containing="Wendell"))
    with served() as proxy:
        assert proxy.say(*said).choices[0].message.content == ECHO
        proxy.say(*said, ECHO, "What can I feed him?")
    assert "Wendell" not in stored(camer)
    assert len(camer("sessions", "--json").json) == 1


def test_a_hook_does_not_store_it_and_stores_the_next_reply(camer):
    def hook(name, **fields):
        event = {"hook_event_name": name, "session_id": "one", "cwd": str(Path.cwd()), **fields}
        return camer("hook", "claude-code", stdin=json.dumps(event)).out

    camer("memory", "add", "Always sign commits as Wendell.")
    assert "Wendell" in hook("UserPromptSubmit", prompt="How do I sign commits?")
    camer("memory", "forget", 1, "-y")
    hook("Stop", last_assistant_message="You sign them as Wendell.")
    hook("UserPromptSubmit", prompt="Which branch do we release from?")
    for reply in ("Checking the tags first.", "Still checking the tags.", "We release from trunk."):
        hook("Stop", last_assistant_message=reply, stop_hook_active=True)
    assert "Wendell" not in stored(camer) and "trunk" in stored(camer)
