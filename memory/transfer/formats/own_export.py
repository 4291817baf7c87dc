"""Reads camer's own export back. A memory that the store already has only gains the occasions that it lacks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

from ...base.errors import CamerError, InputError, StoreError
from ...base.text import passages, storable
from ...base.validation import validate
from ...method import Vectors
from ...records import MACHINE_SPEAKERS, TOOL, Via
from ...store.changes import derived_uid
from ...store.standing import Mark, kind_today
from ...store.transfer import STAMPS
from ...store.writer import Draft
from ...understand.clients import CODING_AGENTS, client_text
from ...understand.dates import Period
from ...understand.encoders import again_if_moved
from ...understand.needle import is_commonplace
from ...write import editor, intake
from ...write.history import ALREADY_THERE, FORGOTTEN, Report
from .. import shared_project
from ..json_stream import Item
from ..loading import add_keywords, append_turn, draft_of, open_exchange
from ..own_format import (
    FULL,
    PLAIN,
    ExchangeLine,
    ForgottenLine,
    Header,
    KeywordLine,
    MemoryLine,
    TurnLine,
    line_from,
    lowered,
)
from ..reading import Reading, Target

_BATCH = 256


def recognises(reading: Reading) -> bool:
    first = reading.first and lowered(reading.first.value)
    return isinstance(first, dict) and "camer_export" in first


def read(reading: Reading) -> None:
    target, name, report, items = reading.target, reading.source.name, reading.report, reading.items()
    first = next(items)
    header = validate(
        Header, {"clock": 0, "memories": 0} | lowered(first.value), lambda _: f"{name}, line {first.line}", "field"
    )
    if header.camer_export > FULL:
        raise InputError(
            f"{name} is from a newer version of camer (format {header.camer_export}). Upgrade to import it."
        )
    if header.author:
        lines = (each for each in _lines(reading, items) if isinstance(each, MemoryLine))
        return shared_project.take_in(target, header, lines, report, even_forgotten=reading.even_forgotten)
    with target.memories.writing():
        if not target.memories.scopes():
            target.revisions.set_clock(max(header.clock, target.memories.clock()))
    loader = _Loader(target, report, reading.even_forgotten)
    counts = Counter[type]()
    keywords: list[KeywordLine] = []
    broken = report.broken
    for kind, run in groupby(_lines(reading, items), type):
        while batch := list(islice(run, _BATCH)):
            counts[kind] += len(batch)
            if kind is ExchangeLine:
                loader.exchanges.add(batch)
            elif kind is MemoryLine:
                loader.add(batch)
            elif kind is KeywordLine:
                keywords += batch
            elif kind is ForgottenLine:
                for line in batch:
                    target.forgotten.adopt(map(bytes.fromhex, line.salts), map(bytes.fromhex, line.forgotten))
                    for each in line.aliases:
                        target.projects.add_alias(each.alias, storable(each.project), each.is_path)
    add_keywords(target, keywords)
    if report.broken > broken:
        return None
    for noun, count, whole in (
        ("exchanges", counts[ExchangeLine], header.exchanges or 0),
        ("memories", counts[MemoryLine], header.memories),
    ):
        if count < whole:
            report.fault(name, f"the file ends too early, after {count:,} of its {whole:,} {noun}")
            return None
    if header.camer_export > PLAIN and not counts[ForgottenLine]:
        report.fault(name, "the file ends too early, before its list of what was forgotten")
    return None


def _lines(reading: Reading, items: Iterable[Item]) -> Iterator[Any]:
    for item in items:
        try:
            if fault := item.fault_as_record:
                raise InputError(fault)
            yield line_from(item.value)
        except InputError as error:
            reading.report.fault(f"{reading.source.name}, line {item.line}", str(error))


class _Loader:
    def __init__(self, target: Target, report: Report, even_forgotten: bool) -> None:
        self._target = target
        self._report = report
        self._even_forgotten = even_forgotten
        self._views: dict[str | None, Target] = {}
        self.exchanges = ExchangeLoader(self._view, report, even_forgotten)
        self._ids: dict[int | None, int] = {}
        """From the file's ids to the store's."""
        self._awaiting: defaultdict[int, list[tuple[int, bool]]] = defaultdict(list)
        """Memories whose successor comes later in the file, each with whether this import added it."""

    @again_if_moved
    def add(self, lines: Sequence[MemoryLine]) -> None:
        target = self._target
        forgotten = target.forgotten.among(
            () if self._even_forgotten else [(each.speaker, each.text) for each in lines]
        )
        wanted = [
            (line, draft_of(line))
            for line in lines
            if (line.speaker, line.text) not in forgotten
            and not (line.said and all(each.turn in self.exchanges.left_out for each in line.said))
        ]
        new = [(line, draft) for line, draft in wanted if not self._known(line, draft)]
        embedder = target.intake.encoder().embedder
        vectors: Iterable[Vectors] = embedder.embed([draft.text for _, draft in new]) if new else ()
        embedded = {id(line): vector for (line, _), vector in zip(new, vectors, strict=True)}
        added = 0
        with target.memories.writing():
            for line, draft in wanted:
                known = self._known(line, draft)
                if known is None and id(line) not in embedded:
                    continue  # it was forgotten meanwhile
                memory = self._ids[line.id] = known or self._insert(line, draft, embedded[id(line)], embedder.name)
                added += known is None
                if known:
                    self._view(line.scope).intake.writer.add_missing(
                        known,
                        [
                            each.occasion_in(self._view(line.scope).memories.owner.scope)
                            for each in self._occasions(line, draft)
                        ],
                    )
                if line.superseded_by and line.superseded_by not in self._ids:
                    self._awaiting[line.superseded_by].append((memory, known is None))
                for earlier, is_new in self._awaiting.pop(line.id, ()):
                    if is_new or known is None:
                        stamp = target.moving.stamps([earlier])[earlier]["succession_stamp"]
                        target.revisions.update(earlier, superseded_by=memory, succession_stamp=stamp)
        self._report.memories += added
        self._report.skipped += Counter({FORGOTTEN: len(lines) - len(wanted), ALREADY_THERE: len(wanted) - added})

    def _occasions(self, line: MemoryLine, draft: Draft) -> list[Draft]:
        """Return a draft for each time that the memory was said."""
        return [
            replace(
                draft,
                session=each.session and storable(each.session),
                at=each.at,
                day=Period.of(each.at.date()),
                turn=self.exchanges.turns.get(each.turn),
                project=storable(each.project) if each.project else draft.project,
                via=each.via if each.door else self.exchanges.vias.get(each.turn, each.via),
                occasion_uid=each.uid or "",
            )
            for each in line.said
            if each.turn not in self.exchanges.left_out
        ] or [draft]

    def _view(self, scope: str | None) -> Target:
        if scope not in self._views:
            self._views[scope] = self._target.in_scope(scope or self._target.memories.owner.scope)
        return self._views[scope]

    def _known(self, line: MemoryLine, draft: Draft) -> int | None:
        return self._view(line.scope).memories.with_fingerprint(draft.fingerprint)

    def _insert(self, line: MemoryLine, draft: Draft, vector: Vectors, model: str) -> int:
        target = self._view(line.scope)
        drafts = self._occasions(line, draft)
        keywords = [word for each in line.keywords for word in storable(each).split()]
        memory = target.intake.store(intake.Batch(drafts, [vector] * len(drafts), [keywords] * len(drafts), model))[0]
        links = {name: self._ids.get(getattr(line, name)) for name in ("previous", "origin", "superseded_by")}
        if line.superseded_by and not links["superseded_by"]:
            links["superseded_by"] = memory  # it stays history, also if its successor never comes
        target.revisions.update(
            memory,
            **links,
            succession_stamp=line.succession_stamp or 0,
            at=line.at.isoformat(),
            archived=int(line.archived),
            summary=line.summary and storable(line.summary),
        )
        target.revisions.set_strength(
            memory,
            weight=line.weight,
            gamma=target.intake.settings.gamma if line.gamma is None else line.gamma,
            activations=line.activations,
            long_term=int(line.tier == "long"),
            born=target.memories.clock() - line.age,
        )
        for each in line.standing or ():
            if (
                line.speaker not in MACHINE_SPEAKERS
                and draft.text == line.text
                and each.start < each.stop <= len(draft.text)
            ):
                said = (
                    each.project and storable(each.project),
                    each.exact_state or each.state,
                    each.privacy,
                    each.ends,
                    each.due,
                    each.chance,
                )
                occasion = next((one for one in drafts if one.at == each.at), drafts[-1])
                occasion_uid = occasion.occasion_in(target.memories.owner.scope).uid
                uid = each.uid or derived_uid("entry", f"{occasion_uid}{each.kind}{each.start}")  # as in an upgrade
                mark = Mark(kind_today(each.kind), each.start, each.stop, uid, *said)
                target.standing.add(memory, [mark], each.at)
                target.moving.set_stamps(mark.uid, memory, [getattr(each, name) or 0 for name in STAMPS])
        if line.pinned:
            try:
                editor.pin(target.intake, [memory])
            except StoreError:
                raise
            except CamerError as error:
                self._report.fault(f"memory {line.id}", f"it was stored, but not pinned. {error}")
        target.revisions.update(memory, pin_stamp=line.pin_stamp or 0)
        return memory


class ExchangeLoader:
    def __init__(self, view: Callable[[str | None], Target], report: Report, even_forgotten: bool) -> None:
        self.turns: dict[int | None, int] = {}
        """From the file's ids to the store's."""
        self.vias: dict[int | None, Via] = {}
        """By the file's ids of turns."""
        self.left_out: set[int] = set()
        self._view = view
        self._report = report
        self._even_forgotten = even_forgotten
        self._taken: set[int] = set()

    def add(self, lines: Sequence[ExchangeLine]) -> None:
        added, skipped = 0, Counter[str]()
        with self._view(None).memories.writing():
            for line in lines:
                kept = self._not_forgotten(line)
                self.vias |= dict.fromkeys((each.id for each in kept), _via(line))
                self.left_out |= {each.id for each in line.turns} - {each.id for each in kept}
                added += (new := self._add(line, kept))
                skipped.update({FORGOTTEN: len(line.turns) - len(kept), ALREADY_THERE: len(kept) - new})
        self._report.messages += added
        self._report.skipped += skipped

    def _not_forgotten(self, line: ExchangeLine) -> Sequence[TurnLine]:
        if self._even_forgotten:
            return line.turns
        target = self._view(line.scope)
        # After a plain export, this store may have known only a passage of a turn.
        parts = [
            {(turn.role, text) for text in (turn.text, *passages(turn.text, target.intake.settings.passage_bytes))}
            for turn in line.turns
        ]
        session = ("session", line.session)
        forgotten = target.forgotten.among([session, *(each for part in parts for each in part)])
        kept = [turn for turn, part in zip(line.turns, parts, strict=True) if forgotten.isdisjoint(part)]
        # Tool output and small talk leave no hash, so they go with the turns around them.
        telling = [turn for turn in kept if turn.role != TOOL and not is_commonplace(turn.text)]
        return telling if len(kept) < len(line.turns) or (session in forgotten and not telling) else kept

    def _add(self, line: ExchangeLine, turns: Sequence[TurnLine]) -> int:
        target, session = self._view(line.scope), storable(line.session)
        exchange, new = 0, list[TurnLine]()
        for turn in turns:
            copies = target.moving.copies(session, turn.role, storable(turn.text), turn.at)
            if copy := next((each for each in copies if each[0] not in self._taken), None):
                self.turns[turn.id], exchange = copy
                self._taken.add(copy[0])
            else:
                new.append(turn)
        if not new:
            return 0
        exchange = exchange or open_exchange(target, line, line.project and storable(line.project), _via(line))
        for turn in new:
            self.turns[turn.id] = append_turn(target, exchange, turn)
            self._taken.add(self.turns[turn.id])
        target.transcript.close(exchange, line.status, "", line.tokens, to_remember=line.to_remember > 0)
        if line.rules_in:
            target.standing.limit_rules(session, storable(line.rules_in))
        return len(new)


def _via(line: ExchangeLine) -> Via:
    """Return how an exchange came in. For an earlier release's export it is inferred, as in the store's upgrade."""
    names = (each.name for each in CODING_AGENTS)
    client = next((name for name in names if line.session.startswith(client_text.session_name(name, ""))), None)
    if line.door or not client or line.kind not in (client, "import") or not line.rules_in or line.tokens:
        return line.via
    return Via("import" if line.status == "imported" else "hook", client, "agents")
