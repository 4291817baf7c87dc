"""Claude's projects: their documents, and the instructions that the user wrote for each."""

from collections import Counter

from ...records import USER, Turn
from ..chats import Fields, Once, session_name
from ..reading import Reading
from ..syncing import sync


def recognises(reading: Reading) -> bool:
    return reading.head.has("docs", "prompttemplate") and not reading.head.has("messages", "chatmessages", "role")


def read(reading: Reading) -> None:
    for place, project in reading.records():
        with reading.faults_at(place):
            if project.get("isstarterproject"):
                reading.report.skipped["Claude's example project"] += 1
            else:
                _read(reading, project, place)


def _read(reading: Reading, project: Fields, place: str) -> None:
    name = project.label("name") or "untitled"
    session = f"Claude project {session_name(name, project.label('uuid'))}"
    if instructions := project.text("prompttemplate"):
        # A rule that was meant for one project must not hold everywhere.
        reading.take(place, [Once(Turn(instructions, USER, project.moment(), session, project=name, rules_in=name))])
    sync(reading, project.text("description"), session, session)
    names = Counter[str]()
    for document in map(Fields.if_any, project.listed("docs")):
        names[file := document.label("filename") or "untitled"] += 1
        sync(reading, document.text("content"), f"{session}, {file}" + f" ({names[file]})" * (names[file] > 1), session)
