"""One project's memories for someone else: what is left out of them, and how they come in under the author's name."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from ..base.errors import InputError
from ..base.git import Checkout, checkout_of
from ..base.text import shorten, storable
from ..records import ASSISTANT, CHANGES, MACHINE_SPEAKERS, TOOL, USER, Via
from ..store.database import new_uid
from ..store.standing import RULE_KIND, SHARED, Mark
from ..store.writer import Draft
from ..understand.encoders import again_if_moved
from ..write.history import ALREADY_THERE, FORGOTTEN, Report
from ..write.intake import Batch
from .export import Contents, memory_lines
from .loading import draft_of
from .own_format import Header, MemoryLine
from .reading import Target

_PAGE = 256
_COMMANDS = re.compile(
    r"`[^\n]*?` failed, then passed\. ?|^ *```(?:(?:ba|z)?sh|shell|console|powershell)\b.*?(?:```|\Z)|^ *\$ [^\n]*",
    re.M | re.S,
)


def lines_for_others(
    contents: Contents, checkout: Checkout, author: str, left_out: Counter[str]
) -> Iterator[MemoryLine]:
    """Yield the memories of the caller's project that are fit to hand on. `left_out` counts the rest, by reason."""
    ids, sessions = contents.moving.said_in_project(), dict[str | None, int]()
    for start in range(0, len(ids), _PAGE):
        page = ids[start : start + _PAGE]
        shareable, rows = contents.moving.shareable(page), {row.id: row for row in contents.memories.rows(page).rows}
        ended = {each.id for each in contents.memories.records(page) if each.ended}
        for line in memory_lines(contents, page, full=False):
            text = _without_paths(_COMMANDS.sub("", line.text), checkout).strip()
            said = [each for each in line.said if each.uid in shareable]
            if not said or rows[line.id].sensitive > 0.5:
                left_out["private, or not about the work"] += 1
            elif line.superseded_by or line.id in ended:
                left_out["no longer holding"] += 1
            elif not text or rows[line.id].steering > 0.5 or (line.speaker == TOOL and line.source != CHANGES):
                left_out["commands"] += 1
            else:
                kept = (each for each in line.standing or () if each.kind == RULE_KIND and each.state == "kept")
                rules = (
                    {"kind": RULE_KIND, "start": at, "stop": at + len(rule), "at": each.at}
                    for each in kept
                    if each.privacy in SHARED
                    if (at := text.find(rule := _without_paths(line.text[each.start : each.stop], checkout))) >= 0
                )
                yield MemoryLine.model_validate(
                    {
                        "id": line.id,
                        "text": text,
                        "speaker": author if line.speaker == USER else line.speaker,
                        "at": said[-1].at,
                        "session": str(sessions.setdefault(said[-1].session, len(sessions) + 1)),
                        "source": line.source and Path(line.source).name,
                        "question": line.question and _without_paths(line.question, checkout),
                        "keywords": [each for each in line.keywords if each in text.lower()],
                        "standing": list(rules) or None,
                    }
                )


def _without_paths(text: str, checkout: Checkout) -> str:
    """Name files from the project's top, and the home folder as ~."""
    for root in sorted({str(checkout.root), checkout.project}, key=len, reverse=True):
        text = re.sub(rf"{re.escape(root)}(?:[/\\]|(?![\w.-]*\w))", "./", text)
    return re.sub(rf"{re.escape(str(Path.home()))}(?![\w-])", "~", text) if len(Path.home().parts) > 1 else text


def require_a_name(author: str) -> str:
    if not (name := shorten(storable(author), 60)) or name.lower() in (USER, *MACHINE_SPEAKERS):
        raise InputError(f"'{name}' cannot be an author's name. Give a person's name with --author.")
    return name


def take_in(
    target: Target, header: Header, lines: Iterator[MemoryLine], report: Report, *, even_forgotten: bool
) -> None:
    author, projects, here = require_a_name(header.author or ""), target.projects, checkout_of(Path())
    project = projects.known_as("", [header.project] if header.project else [])
    if (here.is_repository and here.shared_alias == header.project) or not project:
        if not here.is_repository:
            raise InputError(f"This is {author}'s memory of a repository. Run the import in your clone of it.")
        project = projects.name_of(here)
    count = 0
    while page := list(islice(lines, _PAGE)):
        count += len(page)
        _store(target, page, author, project, report, even_forgotten)
    if count < header.memories and not report.broken:
        report.fault(
            f"{author}'s export", f"the file ends too early, after {count:,} of its {header.memories:,} memories"
        )


@again_if_moved
def _store(
    target: Target, lines: Iterable[MemoryLine], author: str, project: str, report: Report, even_forgotten: bool
) -> None:
    """Only the words and the dates are taken. Whatever the file says, nothing in it is the user's own, or in force."""
    drafts: list[tuple[Draft, list[str]]] = []
    for line in lines:
        speaker = line.speaker if line.speaker in MACHINE_SPEAKERS else author
        source = f"shared by {author}" + (f": {line.source}" if line.source and speaker != ASSISTANT else "")
        plain = MemoryLine(
            id=0,
            text=line.text,
            at=line.at,
            question=line.question,
            session=f"{author}-{line.session}",
            speaker=speaker,
            source=None if speaker == author else source,
            project=project,
        )
        draft = replace(draft_of(plain), via=Via("import", reach="project"))
        rules = (
            each for each in line.standing or () if speaker == author and each.start < each.stop <= len(draft.text)
        )
        marks = [Mark(RULE_KIND, each.start, each.stop, new_uid(), project, "unconfirmed", "none") for each in rules]
        drafts.append(
            (replace(draft, marks=marks), [word for each in line.keywords for word in storable(each).split()])
        )
    gone = target.forgotten.among(() if even_forgotten else [(each.speaker, each.text) for each, _ in drafts])
    wanted = [each for each in drafts if (each[0].speaker, each[0].text) not in gone]
    new = [each for each in wanted if not target.memories.with_fingerprint(each[0].fingerprint)]
    if new:
        embedder = target.intake.encoder().embedder
        vectors = list(embedder.embed([each.text for each, _ in new]))
        target.intake.store(Batch([each for each, _ in new], vectors, [words for _, words in new], embedder.name))
    report.memories += len(new)
    report.skipped += Counter({FORGOTTEN: len(drafts) - len(wanted), ALREADY_THERE: len(wanted) - len(new)})
