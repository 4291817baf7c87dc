"""Finding a session, and reading it."""

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import RedirectResponse

from ..visit import Id, Text, Visiting

router = APIRouter()

_PAGE = 50
_PICTURES = ("image/png", "image/jpeg", "image/webp", "image/gif")  # an imported export could name any type


@router.get("/sessions")
def sessions(visit: Visiting, q: Text = "", offset: Id = 0) -> Response:
    transcript, end = visit.memory.transcript, offset + _PAGE
    found = transcript.search(q, end + 1) if q.strip() else transcript.latest_sessions(end + 1)
    return visit.show(
        "sessions",
        sessions=found[offset:end],
        offset=offset,
        following=visit.again("/sessions", offset=end) if found[end:] else None,
        first=visit.again("/sessions", offset=None) if offset else None,
        scopes=visit.memory.catalog.choices().scopes,
        elsewhere=transcript.other_scopes_with(q),
    )


@router.get("/sessions/read")
def read(visit: Visiting, name: Text, offset: Id = 0, unscoped: bool = False) -> Response:
    """The name is no part of the path, as it may hold slashes and dots. A scope may have its own of that name."""
    transcript = (visit.memory_in(None) if unscoped else visit.memory).transcript
    if not (exchanges := transcript.of_session(name)):
        raise HTTPException(404, "There is no such session for this user and scope.")
    shown, last_page = exchanges[offset : offset + _PAGE], (len(exchanges) - 1) // _PAGE * _PAGE
    kinds = transcript.media_kinds(turn.id for exchange in shown for turn in exchange.turns)
    return visit.show(
        "transcript",
        name=name,
        title=transcript.title(name, None if unscoped else visit.scope) or transcript.title(name, None) or name,
        total=len(exchanges),
        offset=offset,
        exchanges=shown,
        pictures={turn: [at for at, kind in enumerate(own) if kind in _PICTURES] for turn, own in kinds.items()},
        earlier=visit.again("/sessions/read", offset=min(max(offset - _PAGE, 0), last_page)) if offset else None,
        later=visit.again("/sessions/read", offset=offset + _PAGE) if exchanges[offset + _PAGE :] else None,
    )


@router.get("/turns/{turn}")
def place_of(visit: Visiting, turn: Id) -> Response:
    if (exchange := visit.memory.transcript.around(turn)) is None:
        raise HTTPException(404, "That turn is no longer in a transcript.")
    is_unscoped = bool(visit.scope and visit.memory_in(None).transcript.around(turn))
    session = (visit.memory_in(None) if is_unscoped else visit.memory).transcript.of_session(exchange.session)
    offset = sum(each.id < exchange.id for each in session) // _PAGE * _PAGE
    page = visit.to("/sessions/read", name=exchange.session, offset=offset, unscoped=int(is_unscoped))
    return RedirectResponse(f"{page}#turn-{turn}", 303)


@router.get("/turns/{turn}/pictures/{place}")
def picture(visit: Visiting, turn: Id, place: Id) -> Response:
    exchange = visit.memory.transcript.around(turn)
    found = exchange.media.get(turn, ())[place : place + 1] if exchange else ()
    if not found or found[0].mime_type not in _PICTURES:
        raise HTTPException(404, "There is no such picture.")
    return Response(found[0].content, media_type=found[0].mime_type)
