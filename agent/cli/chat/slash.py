"""The chat's slash commands."""

import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass

from prompt_toolkit.shortcuts import choice

from ....memory import Exchange, InputError, TitledSession
from ....memory.base.text import shorten
from ....memory.base.usage import Selected
from ....memory.base.validation import suggest
from ....tools.forget_preview import amount
from ...cycle.chat import Request
from ...events import Result
from ...models.catalog import doubt_about
from ...prompt.history import documents_of
from ...session import Session
from .. import output, views
from ..commands import cost, forget, memory, profile
from . import last_reply
from .state import Chat

Action = Callable[[Chat, str], None]

# A path such as /etc/hosts starts a message, not a command.
_COMMAND = re.compile(r"(/[a-z?]+)(?:\s+(.*))?", re.S | re.I)
# The command itself, then the next prompt with the room for its menu and the status bar.
_PROMPT_LINES = 9

_OFFERED = 9  # each has a digit for its key
_LOOKED_AT = 200


@dataclass(frozen=True)
class SlashCommand:
    action: Action
    argument: str
    summary: str


COMMANDS: dict[str, SlashCommand] = {}


def run(chat: Chat, line: str) -> bool:
    """Run the line if it is a slash command, and return whether it was."""
    if (match := _COMMAND.fullmatch(line.strip())) is None:
        return False
    name, argument = match[1].lower(), match[2] or ""
    name = {"/exit": "/quit", "/?": "/help"}.get(name, name)
    if (entry := COMMANDS.get(name)) is None:
        raise InputError(f"Unknown command {name}.{suggest(name, COMMANDS)} To send it as a message, start with //.")
    if entry.argument[:1].isalpha() and not argument:
        raise InputError(f"Use it like this: {name} {entry.argument}")
    if argument and not entry.argument:
        raise InputError(f"{name} takes nothing after it. To send the line as a message, start with //.")
    entry.action(chat, argument)
    return True


def _command(name: str, argument: str = "") -> Callable[[Action], Action]:
    def register(action: Action) -> Action:
        COMMANDS[name] = SlashCommand(action, argument, action.__doc__ or "")
        return action

    return register


@_command("/help")
def show_help(chat: Chat, _: str) -> None:
    """List these commands"""
    output.table((), [(f"{name} {entry.argument}", entry.summary) for name, entry in COMMANDS.items()])
    output.say("@FILE attaches a file. !COMMAND runs one; its output goes with the next message.")
    output.say("Alt-Enter: new line. Ctrl-X Ctrl-E: your editor. Ctrl-R: search what you typed.")


@_command("/task", "[GOAL]")
def task(chat: Chat, goal: str) -> None:
    """Work on a goal until it is met, or go on with this session's unfinished one"""
    if goal:
        chat.ask(goal, is_task=True)
    else:
        chat.follow(chat.session.resume(chat.session.name))


@_command("/memories", "[QUERY]")
def memories(chat: Chat, query: str) -> None:
    """List the latest memories, or search them"""
    if query:
        views.show_hits(chat.session.memory.search(query))
    else:
        views.show_records(chat.session.memory.catalog.latest(20))


@_command("/why", "[all]")
def why(chat: Chat, how_much: str) -> None:
    """Show the memories behind the last answer, and why each was used"""
    result = chat.session.result
    if not how_much:
        views.show_reasons_within(shutil.get_terminal_size().lines - _PROMPT_LINES, result.memories, result.left_out)
    elif how_much.lower() == "all":
        views.show_reasons(result.memories, result.left_out)
    else:
        raise InputError("Use it like this: /why or /why all")


@_command("/remember", "TEXT")
def remember(chat: Chat, text: str) -> None:
    """Store something without asking the model"""
    _require_saving(chat)
    memory.show_added(memory.add_text(chat.session.memory, text))


@_command("/pin", "[ID|TEXT]")
def pin(chat: Chat, what: str) -> None:
    """Send a memory or a new instruction with every prompt, or list the pins"""
    if what:
        _require_saving(chat)
        memory.show_pinned(memory.pin_ids_or_text(chat.session.memory, what))
    else:
        views.show_records(chat.session.memory.catalog.pinned(), pins=True)


@_command("/unpin", "ID...")
def unpin(chat: Chat, ids: str) -> None:
    """Make pins ordinary memories again"""
    memory.show_unpinned(memory.unpin_ids(chat.session.memory, memory.parse_ids(ids)))


@_command("/profile", "[drop|keep|done ID...]")
def show_or_change_profile(chat: Chat, argument: str) -> None:
    """Show your rules, facts and open items, or change one. Also: private, public, add, edit, due"""
    own, (verb, _, rest) = chat.session.memory, argument.partition(" ")
    name, _, text = rest.strip().partition(" ")
    if not argument:
        profile.show_profile(own.profile.overview(), "/profile ")
    elif verb in profile.OUTCOMES and name:
        profile.decide(own, rest.replace(",", " ").split(), verb)
    elif verb == "due" and name:
        profile.show_changed("Now", own.profile.set_due(name, text))
    elif (verb == "add" and name) or (verb == "edit" and text):
        _require_saving(chat)
        entry = own.editor.add_open_item(rest) if verb == "add" else own.editor.edit_entry(name, text)
        profile.show_changed("Added" if verb == "add" else "Now", entry)
    else:
        raise InputError(
            "Use it like this: /profile, or /profile drop, keep, done, private or public with IDs,\n"
            "or /profile add TEXT, /profile edit ID TEXT or /profile due ID DATE"
        )


@_command("/forget", "ID... [--echoes]")
def forget_memories(chat: Chat, ids: str) -> None:
    """Remove memories, and the exchanges that they came from"""
    plan = forget.plan_for_ids(
        chat.session.memory, memory.parse_ids(ids.replace("--echoes", "")), echoes="--echoes" in ids
    )
    forget.erase(chat.session.memory, plan, agreed=True)
    output.say(f"Forgot {amount(plan)}.")
    chat.session.result = Result()


@_command("/incognito")
def incognito(chat: Chat, _: str) -> None:
    """Read no memories and store no text, or go back"""
    if chat.options.no_memory:
        raise InputError("This chat was started with --no-memory, and stays so.")
    leaving = chat.session.mode == "no-memory"
    chat.session.use_mode(chat.options.mode if leaving else "no-memory")
    output.say(
        "Left incognito." if leaving else "Incognito: no memory is read and no text is stored. /incognito ends it."
    )


@_command("/model", "[NAME]")
def model(chat: Chat, name: str) -> None:
    """Show the model, or change it for this chat"""
    if name:
        chat.session.use_model(chat.options.load(model=name).settings)
        if doubt := doubt_about(chat.session.settings):
            output.note(doubt)
    output.say(f"The model is {chat.session.model.name}.")


@_command("/scope", "[NAME|-]")
def scope(chat: Chat, name: str) -> None:
    """Show the scope, change it, or leave it with -"""
    if name:
        chat.session.use_scope(None if name == "-" else name)
    current = chat.session.settings.scope
    output.say(f"The scope is {current}." if current else "There is no scope.")


@_command("/cost")
def show_cost(chat: Chat, _: str) -> None:
    """Show this session's tokens, savings and cost"""
    session = chat.session
    total = session.memory.ledger.total(Selected(session.settings.scope or "", session.name))
    if total.usage.calls:
        cost.show_total(total)
    else:
        output.say("No model calls yet.")


@_command("/new")
def new(chat: Chat, _: str) -> None:
    """Start a new session, with the memories but not the recent exchanges"""
    chat.session.start_anew()
    output.say("Started a new session.")


@_command("/clear")
def clear(chat: Chat, _: str) -> None:
    """Clear the screen, and start a new session"""
    output.console().clear()
    new(chat, "")


@_command("/resume", "[SESSION|TEXT]")
def resume_session(chat: Chat, text: str) -> None:
    """Pick an earlier session and go on with it"""
    _resume(chat.session, text)


@_command("/copy", "[code [N]]")
def copy(chat: Chat, part: str) -> None:
    """Copy the last reply, its last code block, or its Nth"""
    last_reply.copy(chat.session, part)


@_command("/save", "[code [N]] FILE")
def save(chat: Chat, argument: str) -> None:
    """Write the last reply, or a code block of it, to a file"""
    last_reply.save(chat.session, argument)


@_command("/retry")
def retry(chat: Chat, _: str) -> None:
    """Take back the last answer and ask again"""
    session = chat.session
    last = session.memory.transcript.last(session.name, 1)
    was_task = any(session.memory.tasks.began_at(each.turns[0].id) for each in last)
    exchange = _take_back(chat)
    message, documents = exchange.text_of("user"), documents_of(exchange)
    chat.send(Request(message, documents, is_new=False, is_task=was_task, retried=exchange.turns[0]))


@_command("/undo")
def undo(chat: Chat, _: str) -> None:
    """Take back the last exchange and its memories"""
    output.say(f"Took back: {shorten(_take_back(chat).text_of('user'), 70)}")


@_command("/quit")
def leave(chat: Chat, _: str) -> None:
    """Leave the chat"""
    chat.is_open = False


def _take_back(chat: Chat) -> Exchange:
    if (exchange := chat.session.memory.transcript.take_back(chat.session.name)) is None:
        raise InputError("This session has no exchange to take back.")
    chat.session.result = Result()
    return exchange


def _require_saving(chat: Chat) -> None:
    if not chat.session.memory.transcript.saves:
        raise InputError("This chat stores no text. Leave /incognito, or start one without --no-save or --no-memory.")


def _resume(session: Session, text: str) -> None:
    """Go on with an earlier session. `text` is its name, words that were said in it, or nothing."""
    transcript = session.memory.transcript
    if not transcript.reads:
        raise InputError("This chat reads nothing that is stored. Leave /incognito, or start one without --no-memory.")
    name = (
        text
        if text and transcript.recent(text, 0, 0)
        else _pick_session(_other_sessions(session, text), is_search=bool(text))
    )
    if name is None:
        return
    if name != session.name:
        session.start_anew(name)
    output.say(f"Continuing {name}.")
    for last in transcript.recent(name, 0, 0)[-1:]:
        output.note(f"› {shorten(last.text_of('user'), 200)}\n{shorten(last.text_of('assistant'), 400)}")


def _other_sessions(session: Session, text: str) -> list[TitledSession]:
    """Return the sessions to offer. One goes on only in the scope that it was held in."""
    titles, scope = session.memory.transcript, session.settings.scope or None
    found = titles.search(text, _LOOKED_AT) if text else titles.latest_sessions(_LOOKED_AT)
    if others := [each for each in found if each.summary.scope == scope and each.summary.name != session.name]:
        return others[:_OFFERED]
    what = f"No other session holds '{shorten(text, 60)}'" if text else "There is no other session"
    raise InputError(f"{what}{f' in the scope {scope}' if scope else ''}. See: camer sessions")


def _pick_session(sessions: list[TitledSession], *, is_search: bool) -> str | None:
    if is_search and len(sessions) == 1:
        return sessions[0].summary.name
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        views.show_sessions(sessions)
        output.say("Pick one with /resume SESSION.")
        return None
    labels = [
        (each.summary.name, output.inert(f"{views.when(each.summary.last_used)}  {each.title}")) for each in sessions
    ]
    return choice("Which session? Enter takes it, and Ctrl-C stays here.", options=labels)
