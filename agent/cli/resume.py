"""Going back to an earlier session from the chat."""

import sys

from prompt_toolkit.shortcuts import choice

from ...memory import InputError, TitledSession
from ...memory.base.text import shorten
from ..session import Session
from . import output, views

_OFFERED = 9  # each has a digit for its key
_LOOKED_AT = 200


def resume(session: Session, text: str) -> None:
    """`text` is a session's name, words that were said in it, or nothing."""
    transcript = session.memory.transcript
    if not transcript.reads:
        raise InputError("This chat reads nothing that is stored. Leave /incognito, or start one without --no-memory.")
    name = text if text and transcript.recent(text, 0, 0) else _pick(_others(session, text), is_search=bool(text))
    if name is None:
        return
    if name != session.name:
        session.start_anew(name)
    output.say(f"Continuing {name}.")
    for last in transcript.recent(name, 0, 0)[-1:]:
        output.note(f"› {shorten(last.text_of('user'), 200)}\n{shorten(last.text_of('assistant'), 400)}")


def _others(session: Session, text: str) -> list[TitledSession]:
    """A session goes on only in the scope that it was held in."""
    titles, scope = session.memory.transcript.titles, session.settings.scope or None
    found = titles.search(text, _LOOKED_AT) if text else titles.latest(_LOOKED_AT)
    if others := [each for each in found if each.summary.scope == scope and each.summary.name != session.name]:
        return others[:_OFFERED]
    what = f"No other session holds '{shorten(text, 60)}'" if text else "There is no other session"
    raise InputError(f"{what}{f' in the scope {scope}' if scope else ''}. See: camer sessions")


def _pick(sessions: list[TitledSession], *, is_search: bool) -> str | None:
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
