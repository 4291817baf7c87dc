"""The first chat: choosing a model, and what to try. Nothing is contacted, and no other program's file is read."""

import os
import shlex
import shutil
import sys
from pathlib import Path

from prompt_toolkit import prompt
from prompt_toolkit.validation import Validator

from ...settings.fields import EMBEDDED, Settings
from ...settings.loading import save_settings
from .. import output

# A key's variable, its provider, and a good inexpensive model to offer.
HOSTED = {
    "ANTHROPIC_API_KEY": ("Anthropic", "anthropic/claude-haiku-4-5"),
    "OPENAI_API_KEY": ("OpenAI", "openai/gpt-5.4-mini"),
    "GEMINI_API_KEY": ("Google Gemini", "gemini/gemini-flash-latest"),
    "MISTRAL_API_KEY": ("Mistral", "mistral/mistral-small-latest"),
    "GROQ_API_KEY": ("Groq", "groq/openai/gpt-oss-120b"),
    "DEEPSEEK_API_KEY": ("DeepSeek", "deepseek/deepseek-v4-flash"),
    "OPENROUTER_API_KEY": ("OpenRouter", "openrouter/deepseek/deepseek-v4-flash"),
}
_CODING_AGENTS = {"claude": "claude-code", "codex": "codex", "gemini": "gemini"}  # by their programs
_WHAT_TO_TRY = """\
camer remembers between chats. To see that:
  1. Tell it something, such as: I'm vegetarian, and I live in Leeds.
  2. Type /new for an empty chat, and ask: Where should I eat tonight?
  3. Type /why to see the memories behind the answer."""


def welcome(settings: Settings) -> str:
    """Say what to try, and the one next step that fits this machine."""
    camer = "camer" if shutil.which("camer") else shlex.quote(sys.argv[0])
    hosted = next((model for variable, (_, model) in HOSTED.items() if os.environ.get(variable)), "PROVIDER/MODEL")
    if agent := next((name for program, name in _CODING_AGENTS.items() if shutil.which(program)), None):
        step = f"give your coding agent this memory too: {camer} connect {agent}"
    elif settings.is_embedded:
        step = f"choose a stronger model: {camer} config set model {hosted}"
    else:
        step = f"bring in your ChatGPT or Claude export: {camer} memory import FILE.zip"
    return f"{_WHAT_TO_TRY}\nAfter that, {step}"


def choose_model(config_path: Path) -> None:
    hosted = [
        (f"{name} ({variable} is set)", model) for variable, (name, model) in HOSTED.items() if os.environ.get(variable)
    ]
    choices = [
        *hosted,
        ("The embedded model: no key, a 3.4 GB download, slow and simple", EMBEDDED),
        ("Ollama on this machine", "ollama"),
        ("An OpenAI-compatible server at a URL", "url"),
    ]
    output.say("Which model should camer talk to?")
    for number, (label, _) in enumerate(choices, 1):
        output.say(f"  {number}. {label}")
    numbers = {str(number): model for number, (_, model) in enumerate(choices, 1)}
    valid = Validator.from_callable(lambda text: text.strip() in {"", *numbers}, f"Type 1 to {len(choices)}.")
    try:
        values = _details(numbers[prompt("Choice [1]: ", validator=valid).strip() or "1"])
    except EOFError:
        raise KeyboardInterrupt from None
    save_settings(config_path, values)
    output.note(f"Saved in {config_path}. Change it with: camer config set model NAME")


def _details(choice: str) -> dict[str, str]:
    named = Validator.from_callable(lambda text: bool(text.strip()), "Type the model's name.")
    if choice == EMBEDDED:
        return {"model": EMBEDDED}
    if choice == "ollama":
        return {"model": "ollama/" + prompt("Model, as 'ollama list' shows it: ", validator=named).strip()}
    if choice == "url":
        is_url = Validator.from_callable(
            lambda text: text.startswith(("http://", "https://")), "Start with http:// or https://"
        )
        address = prompt(
            "URL, such as http://localhost:8080/v1: ", validator=is_url, validate_while_typing=False
        ).strip()
        return {
            "api_base": address,
            "model": "openai/" + prompt("Model: ", validator=named).strip().removeprefix("openai/"),
        }
    return {"model": prompt("Model: ", default=choice, validator=named).strip()}
