"""Finding a session, and reading it."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from ..visit import Id, Text, Visiting

router = APIRouter()

_PAGE = 50


@router.get("/sessions")
def sessions(visit: Visiting, q: Text = "", offset: Id = 0) -> Response:
    titles, end = visit.memory.transcript, offset + _PAGE
    found = titles.search(q, end + 1) if q.strip() else titles.latest_sessions(end + 1)
    return visit.show(
        "sessions",
        sessions=found[offset:end],
        following=visit.again("/sessions", offset=end) if found[end:] else None,
        first=visit.again("/sessions", offset=None) if offset else None,
        scopes=visit.memory.catalog.choices().scopes,
    )


@router.get("/sessions/read")
def transcript(visit: Visiting, name: Text, offset: Id = 0) -> Response:
    """The name is no part of the path, as it may hold slashes and dots."""
    if not (exchanges := visit.memory.transcript.of_session(name)):
        raise HTTPException(404, "There is no such session for this user and scope.")
    end = offset + _PAGE
    return visit.show(
        "transcript",
        name=name,
        total=len(exchanges),
        exchanges=exchanges[offset:end],
        earlier=visit.again("/sessions/read", offset=max(offset - _PAGE, 0)) if offset else None,
        later=visit.again("/sessions/read", offset=end) if exchanges[end:] else None,
    )


@router.get("/turns/{turn}")
def place_of(visit: Visiting, turn: Id) -> Response:
    if (exchange := visit.memory.transcript.around(turn)) is None:
        raise HTTPException(404, "That turn is no longer in a transcript.")
    earlier = sum(each.id < exchange.id for each in visit.memory.transcript.of_session(exchange.session))
    page = visit.to("/sessions/read", name=exchange.session, offset=earlier // _PAGE * _PAGE)
    return RedirectResponse(f"{page}#turn-{turn}", 303)
