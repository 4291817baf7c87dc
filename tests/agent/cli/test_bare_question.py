import os

import pytest
from forking import Forked
from processes import finish, spawn

pytestmark = pytest.mark.also_warm


@pytest.mark.parametrize(
    "arguments", [["Why is the sky blue?"], ["what", "is", "blue"], ["--no-save", "blue"], ["blue", "--user", "ana"]]
)
def test_a_question_needs_no_command(provider, camer, arguments):
    camer(*arguments)
    assert "blue" in provider.prompt() and "Attached" not in provider.prompt()


def test_piped_input_goes_with_the_question(provider, camer):
    camer("review this", stdin="+ a new line")
    assert "+ a new line" in provider.prompt() and provider.prompt().endswith("review this")


@pytest.mark.parametrize(
    "arguments",
    [
        ["memroy"],
        ["Doctor"],
        ["cots"],
        ["memroy", "list"],
        ["import", "chats.json"],
        ["--user", "ana", "ask", "hi"],
        ["--nonsense"],
    ],
)
def test_a_mistyped_command_is_no_question(provider, camer, arguments):
    camer(*arguments, code=2)
    assert not provider.requests


def test_flags_alone_start_a_chat(provider, camer):
    camer("--session", "blue", stdin="One.\nTwo.\n")
    assert len(provider.requests) == 2


@pytest.mark.parametrize("piped", ["+ a new line", ""])
def test_ask_leaves_a_pipe_unread_and_says_so(provider, piped):
    pipe, writer = os.pipe()
    os.write(writer, piped.encode())
    os.close(writer)
    _, err = finish(Forked("ask", "review this", "--no-memory", stdin=pipe))
    assert err.count("piped input is not read") == bool(piped)
    assert "a new line" not in provider.prompt()


@pytest.mark.parametrize("command", [["ask"], []])
@pytest.mark.heavy
def test_a_closed_stdin_is_an_empty_one(provider, command):
    process = spawn(*command, "Why is the sky blue?", "--no-memory", preexec_fn=lambda: os.close(0))
    assert finish(process)[0] == "Noted.\n"
