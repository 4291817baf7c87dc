import pytest
from processes import Terminal
from provider import Say

from camer.agent.settings.loading import load_config

PASTE = "\x1b[200~{}\x1b[201~"


@pytest.mark.heavy
def test_a_chat_in_a_terminal(provider, camer):
    provider.script(
        "# Hello\n\nSome **bold** List<String> [red]x[/red] \x1b]0;owned\x07\n\n```\nkept  as is\n```",
        Say("Once upon a time", ending="stall"),
        "Still here.",
    )
    with Terminal(cold=True) as terminal:
        terminal.see("openai/gpt-4o-mini · sent 0 tokens")
        terminal.send(PASTE.format("My dog is called Biscuit.\rShe is four."))
        terminal.see("cost $0.000210")
        assert provider.prompt().endswith("My dog is called Biscuit.\nShe is four.")
        assert "Some bold List<String> [red]x[/red]" in terminal.text
        assert "kept  as is" in terminal.text
        assert terminal.screen.title == ""

        terminal.send("Tell me a story.")
        terminal.see("Once upon a time")
        terminal.child.send("\x03")
        terminal.see("Stopped.")
        terminal.send("Are you there?")
        terminal.see("Still here.")
        assert provider.requests[-1]["messages"][1]["content"].startswith("My dog")

        terminal.send("/remember The gate code is 7731.")
        terminal.see("Remembered as")
        terminal.child.send("/mem")
        terminal.see("List the latest memories")
        terminal.child.send("\t\r")
        terminal.see("speaker")
        assert "Once upon" not in camer("memory", "list").out
        terminal.send("/quit")
        assert terminal.exit_code() == 0

    with Terminal("chat") as terminal:
        terminal.see("sent 0 tokens")
        terminal.child.send("\x1b[A" * 3)
        terminal.see("› /remember The gate code is 7731.")
        terminal.child.send("\x15\x04")
        assert terminal.exit_code() == 0


def test_a_first_chat_offers_a_choice_and_saves_it(provider, monkeypatch):
    monkeypatch.delenv("CAMER_MODEL")
    monkeypatch.delenv("CAMER_API_BASE")
    monkeypatch.setenv("MISTRAL_API_KEY", "made-up")
    with Terminal() as terminal:
        terminal.see("Choice")
        assert "1. Mistral" in terminal.text
        assert "Anthropic" not in terminal.text
        for answer, question in (("4", "URL, such"), (provider.url, "Model:"), ("tiny", "openai/tiny · sent")):
            terminal.child.send(answer + "\r")
            terminal.see(question)
        terminal.send("/quit")
        assert terminal.exit_code() == 0
    settings = load_config().settings
    assert (settings.model, settings.api_base, provider.requests) == ("openai/tiny", provider.url, [])
