"""The database goes away while the model is answering."""

import shutil
import stat
from contextlib import ExitStack

import pytest
from processes import wait_until
from provider import call
from serving import served

from camer.agent import Agent
from camer.memory import Memory
from camer.memory.base.usage import Selected

QUESTION, ANSWER = "Where should I go in May?", "Go to Porto, where the jacarandas bloom."


@pytest.fixture
def store(postgres, monkeypatch):
    monkeypatch.setenv("CAMER_STORE", url := postgres.new_database() + "?connect_timeout=2")
    monkeypatch.setattr("camer.memory.backlog._SECONDS_BETWEEN_TRIES", 0.05)
    monkeypatch.setattr("camer.memory.store.postgres.database._FIRST_CHECK_AFTER", 0.1)
    return url


class Outage(ExitStack):
    """It begins when the provider is called, and ends with the `with` block."""

    def __init__(self, postgres, provider):
        super().__init__()
        self._postgres, self._provider = postgres, provider

    def during(self, reply, how="stopped"):
        def answer(_):
            self.enter_context(getattr(self._postgres, how)())
            return reply

        self._provider.script(answer)
        return self


@pytest.fixture
def outage(postgres, provider, store):
    return Outage(postgres, provider)


def transcript(camer, *flags):
    [session] = camer("sessions", "--json", *flags).json
    return [turn["text"] for turn in camer("sessions", "show", session["name"], "--json", *flags).json["turns"]]


def booked(store, **viewer):
    with Memory.open(store, **viewer) as memory:
        usage = memory.ledger.total(Selected()).usage
        assert not memory.ledger.reserved(0)
        return usage.calls, usage.prompt_tokens


def waiting(home):
    return list(home.glob("backlog/*/*"))


@pytest.mark.parametrize("how", ["stopped", "frozen"])
def test_ask_prints_the_answer_and_the_next_command_stores_and_books_it(camer, outage, store, home, configure, how):
    configure(monthly_budget=5)
    flags = ("--user", "ana", "--scope", "trips")
    with outage.during(ANSWER, how):
        run = camer("ask", QUESTION, *flags)
    assert ANSWER in run.out and "stored when it is back" in run.err
    assert {stat.S_IMODE(path.stat().st_mode) for path in waiting(home)} == {0o600}
    assert camer("sessions", "--json").json == []  # another user's command does it
    assert not waiting(home)
    assert transcript(camer, *flags) == [QUESTION, ANSWER]
    assert ANSWER in camer("memory", "list", "--json", *flags).out
    assert booked(store, user="ana") == (1, 1000)


@pytest.mark.parametrize("stream", [False, True])
def test_the_proxy_delivers_the_answer_and_stores_it_without_another_request(camer, outage, store, home, stream):
    with served() as proxy:
        with outage.during(ANSWER):
            reply = proxy.say(QUESTION, stream=stream)
            if stream:
                assert "".join(chunk.choices[0].delta.content or "" for chunk in reply) == ANSWER
            else:
                assert reply.choices[0].message.content == ANSWER
        wait_until(lambda: not waiting(home))
    assert transcript(camer) == [QUESTION, ANSWER]
    assert booked(store) == (1, 1000)


def test_a_conversation_goes_on_from_the_late_answer_even_with_no_folder_to_keep_it_in(outage, provider, store, home):
    home.mkdir()
    (home / "backlog").write_text("A file is in the way.")
    with Agent() as agent:
        with outage.during(ANSWER):
            assert agent.ask(QUESTION).answer == ANSWER
        agent.ask("And in June?")
    assert {"role": "assistant", "content": ANSWER} in provider.requests[-1]["messages"]
    assert booked(store) == (2, 2000)


@pytest.mark.parametrize("reply", [ANSWER, call("mark_done", result=ANSWER)])
def test_a_task_delivers_its_result_and_is_done_afterwards(camer, outage, store, reply):
    with outage.during(reply):
        assert ANSWER in camer("task", QUESTION).out
    assert transcript(camer) == [QUESTION, ANSWER]
    assert "no unfinished task" in camer("task", "--resume", code=1).err


def test_a_tool_call_that_cannot_be_recorded_is_booked_and_not_run(camer, outage, store, tmp_path):
    with outage.during(call("write_file", path="plan.txt", content="Porto")):
        assert "Cannot reach" in camer("ask", "--yes", QUESTION, code=1).err
    assert not list(tmp_path.rglob("plan.txt"))
    assert transcript(camer) == [QUESTION]
    assert booked(store) == (1, 1000)


def test_what_two_processes_both_take_from_the_backlog_is_written_once(camer, outage, store, home, tmp_path):
    with outage.during(ANSWER):
        camer("ask", QUESTION)
    shutil.copytree(home / "backlog", tmp_path / "copy")
    camer("sessions")
    shutil.copytree(tmp_path / "copy", home / "backlog", dirs_exist_ok=True)
    assert transcript(camer) == [QUESTION, ANSWER]
    assert booked(store) == (1, 1000)


@pytest.mark.parametrize(("flags", "is_kept"), [((), True), (("--no-save",), False), (("--no-memory",), False)])
def test_the_backlog_holds_no_more_than_the_store_would(camer, outage, store, home, flags, is_kept):
    with outage.during(f"{ANSWER} Bring Tr0ub4dor&3 along."):
        assert "Tr0ub4dor&3" in camer("ask", f"My password is Tr0ub4dor&3. {QUESTION}", *flags).out
    kept = "".join(path.read_text() for path in waiting(home))
    assert "Tr0ub4dor" not in kept and ("Porto" in kept) == is_kept
    camer("sessions")
    assert booked(store) == (1, 1000)


def test_a_damaged_entry_holds_up_nothing_and_doctor_names_it(camer, outage, home):
    with outage.during(ANSWER):
        camer("ask", QUESTION)
    (damaged := min(waiting(home))).write_text('{"user": ')
    assert transcript(camer) == [QUESTION, ANSWER]
    assert damaged.name in camer("doctor", "--json").out


@pytest.fixture
def forget_elsewhere(camer, monkeypatch, tmp_path):
    """As on another machine, which cannot see this one's backlog."""

    def forget(text):
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("CAMER_HOME", str(tmp_path / "elsewhere"))
            camer("memory", "forget", "--containing", text, "--yes")

    return forget


@pytest.mark.parametrize(("forgotten", "is_stored"), [("7734", False), ("What is my badge", False), ("Biscuit", True)])
def test_a_late_answer_does_not_bring_back_what_was_forgotten_meanwhile(
    camer, outage, provider, store, home, forget_elsewhere, forgotten, is_stored
):
    with Memory.open(store) as memory:
        memory.add("My badge number is 7734, since the merger.", session="work")
        memory.add("My dog is called Biscuit.", session="pets")
    with outage.during("Your badge: 7734."):
        camer("ask", "What is my badge number?")
    assert "merger" in provider.prompt() and not any("merger" in path.read_text() for path in waiting(home))
    forget_elsewhere(forgotten)
    exported = camer("memory", "export", "--full").out
    assert forgotten not in exported and ("Your badge" in exported) == is_stored
    assert booked(store) == (1, 1000) and not waiting(home)


def test_nor_does_one_that_repeats_a_clients_own_history(camer, outage, home, forget_elsewhere):
    with outage, served() as proxy:
        proxy.say("My badge number is 7734.")
        outage.during("Your badge: 7734.")
        proxy.say("My badge number is 7734.", "Noted.", "What is my badge number?")
    forget_elsewhere("7734")
    assert waiting(home)
    assert "7734" not in camer("memory", "export", "--full").out
    assert not waiting(home)
