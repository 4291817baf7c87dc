"""camer memory import and camer memory export"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ....memory import InputError
from .. import output
from ..options import STORE_FLAGS, Failed, Options, command
from . import forget

if TYPE_CHECKING:
    from ....memory import Export, Memory, Report
    from ...settings.loading import Config


class Format(StrEnum):
    jsonl = "jsonl"
    md = "md"


@command(*STORE_FLAGS)
def import_files(
    options: Options,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files, folders of notes, or - for JSON on stdin.")],
    forgotten: Annotated[bool, Option("--include-forgotten", help="Also bring back what you had forgotten.")] = False,
    forget_deleted: Annotated[
        bool, Option("--forget-deleted", help="Forget the notes that are gone from these folders.")
    ] = False,
    agreed: Annotated[bool, Option("--yes", "-y", help="With --forget-deleted: do not ask first.")] = False,
) -> None:
    """Bring in chats from ChatGPT, Claude, Gemini, Open WebUI, llm or coding agents, JSON, notes, or camer's export."""
    import_paths(options, paths, forgotten=forgotten, forget_deleted=forget_deleted, agreed=agreed)


def import_paths(
    options: Options, paths: list[Path], *, forgotten: bool = False, forget_deleted: bool = False, agreed: bool = False
) -> None:
    from ....memory import Report, Via, sources

    report = Report()
    options.on_failure = lambda: _as_json(report)
    with ExitStack() as stack:
        found = [source for path in paths for source in sources(path, stack, report.skipped)]
        folders = _FolderSettings(options.loaded)
        memory = stack.enter_context(options.settings.open_memory()).through(Via("import"))
        try:
            with output.progress("Importing", sum(source.size for source in found) or None) as advance:
                # Folders come last: a note that moved from one to another is not deleted.
                for source in sorted(found, key=lambda each: each.is_folder):
                    memory.transfer.import_source(source, report, advance, even_forgotten=forgotten, folders=folders)
        except BaseException:
            output.note(f"Stopped early. {_stored(report)} Run it again to go on.")
            _list_rules(report, output.note)
            raise
        for fault in report.faults:
            output.error(fault)
        if forget_deleted and (records := memory.transfer.records_of_notes(report.deleted)):
            plan = memory.forgetting.of_deleted_notes(records)
            if not agreed:
                output.note(f"{_stored(report)} Gone or empty: {output.count(len(report.deleted), 'note')}.")
            forget.erase(memory, plan, agreed=agreed)
        news = memory.profile.news(in_sum=True)
    options.emit(_as_json(report), lambda: _show(report, forget_deleted))
    for line in news:
        output.note(line)
    if report.broken:
        raise Failed


class _FolderSettings:
    """What the config says about the folders in which coding agents worked."""

    def __init__(self, config: "Config") -> None:
        from ...settings.folders import resolved

        self._config, settings = config, config.settings
        self.has_pauses = bool(settings.paused)
        self.named = list(resolved((*settings.paused, *settings.scopes), config.path.parent))
        self.scope_of = cache(self._scope_of)

    def is_paused(self, folder: Path) -> bool:
        return bool(self._config.paused_by(folder))

    def _scope_of(self, folder: Path) -> str | None:
        from ...settings.loading import load_config

        config = self._config
        if config.sources.get("scope") == "--scope":
            return config.settings.scope
        return load_config(config.path if config.path.exists() else None, folder=folder).settings.scope


def _stored(report: "Report") -> str:
    source = f" from {output.count(report.messages, 'message')}" if report.messages else ""
    return f"Stored {output.count(report.memories, 'memory', 'memories')}{source}."


def _show(report: "Report", forgot_deleted: bool) -> None:
    output.say(_stored(report))
    for reason, count in report.skipped.most_common():
        output.say(f"Skipped {count:,}: {reason}")
    if report.superseded:
        output.say(f"Superseded {output.count(report.superseded, 'passage')} of edited documents.")
    if report.deleted:
        notes = output.count(len(report.deleted), "deleted note")
        output.say(
            f"Forgot {notes}:" if forgot_deleted else f"Still remembered, until you add --forget-deleted: {notes}"
        )
        for each in report.deleted:
            output.say(f"  {each}")
    if report.mended:
        output.say(f"Corrected {output.count(report.mended, 'text')} that had been stored as your words, and were not.")
    if report.masked:
        output.say(f"Masked secrets in {output.count(report.masked, 'text')}.")
    if report.broken:
        output.say(f"Left out {output.count(report.broken, 'broken record')}.")
    _list_rules(report, output.say)


def _list_rules(report: "Report", write: Callable[[str], None]) -> None:
    if report.rules:
        write(f"It brought {output.count(len(report.rules), 'standing rule')}. To drop one, see: camer memory profile")
    for rule in report.rules:
        write(f"  {rule}")


def _as_json(report: "Report") -> dict[str, Any]:
    return vars(report) | {"error": next(iter(report.faults), None)}


@command(*STORE_FLAGS)
def export(
    options: Options,
    file: Annotated[Path | None, Argument(help="Stdout, if left out.")] = None,
    form: Annotated[Format, Option("--format", help="jsonl can be imported. md is for reading.")] = Format.jsonl,
    full: Annotated[bool, Option("--full", help="With transcripts and forgotten hashes, to move a user.")] = False,
    project: Annotated[bool, Option("--project", help="Only this repository's work, for someone else.")] = False,
    author: Annotated[str | None, Option(help="With --project: your name. By default, the one that git has.")] = None,
) -> None:
    """Write out this user's memories. With --scope, only that scope's own."""
    from ....memory import Export
    from ....memory.base.store_files import is_part_of

    if (markdown := form is Format.md) and full:
        raise InputError("--full is for importing, and --format md for reading. Leave one of them out.")
    file = None if str(file) == "-" else file
    if file and is_part_of(options.settings.store_path, file):
        raise InputError(f"{file} is the store itself. Name another file.")
    if project and full:
        raise InputError("--project is for someone else, and --full for your own use. Leave one of them out.")
    if project:
        return _export_project(options, Export(markdown, marked=bool(file), author=author or _own_name()), file)
    asked = Export(markdown, full, _scopes_to_export(options.loaded, full), marked=bool(file))
    with options.open_store() as memory, closing(memory.transfer.export(asked)) as written:
        counts = memory.transfer.counts_by_scope()
        _write(memory, written, file)
    left_out = {scope: count for scope, count in counts.items() if not asked.holds(scope)}
    if file:
        summary = {"memories": sum(counts.values()) - sum(left_out.values()), "left_out": sum(left_out.values())}
        options.emit({"file": file, **summary}, lambda: output.note(f"Wrote {file}."))
    if asked.scopes:
        output.note(f"It holds {_by_scope({scope: counts.get(scope, 0) for scope in asked.scopes})}.")
        if left_out:
            output.note(f"Left out {_by_scope(left_out)}.")
        if full and not asked.holds(""):
            output.note("Left out the hashes of what was forgotten, and what searches of the memory returned.")
    return None


def _write(memory: "Memory", lines: Iterable[str], file: Path | None) -> None:
    from ....tools.atomic import replacing, require_replaceable

    if not file:
        return sys.stdout.writelines(f"{output.inert(line)}\n" for line in lines)
    require_replaceable(file, memory.transfer.is_earlier_export, "export of this store and user")
    with replacing(file, 0o600, keep_mode=False) as target:
        return target.writelines(f"{output.inert(line)}\n".encode() for line in lines)


def _export_project(options: Options, asked: "Export", file: Path | None) -> None:
    from ....memory import Via
    from ....memory.base.git import checkout_of

    if not (checkout := checkout_of(Path())).is_repository:
        raise InputError("--project exports the git repository that you are in, and this folder is in none.")
    left_out = Counter[str]()
    with options.settings.open_memory() as opened:
        memory = opened.through(Via("command"), checkout)
        lines, count = memory.transfer.export_project(asked, checkout, left_out)
        _write(memory, lines, file)
    if file:
        options.emit(
            {"file": file, "memories": count, "left_out": left_out.total()}, lambda: output.note(f"Wrote {file}.")
        )
    output.note(
        f"It holds {output.count(count, 'memory', 'memories')} of {checkout.root.name}, under the name {asked.author}."
    )
    for reason, number in left_out.most_common():
        output.note(f"Left out {number:,}: {reason}")
    if not asked.markdown:
        output.note("What is private is a guess. To read it before you hand it on, add: --format md")


def _own_name() -> str:
    import getpass
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.check_output(["git", "config", "user.name"], text=True, errors="replace").strip()
    return getpass.getuser()


def _scopes_to_export(config: "Config", full: bool) -> tuple[str, ...] | None:
    """Return the scopes that were asked for, or None for all. A full export is the same in every folder."""
    from ....memory.base.text import clean

    scope, source = clean(config.settings.scope or ""), config.sources.get("scope", "")
    if not scope or (full and source.startswith("scopes: ")):
        return None
    return (scope,) if source == "--scope" else (scope, "")


def _by_scope(counts: dict[str, int]) -> str:
    return ", ".join(
        f"{output.count(count, 'memory', 'memories')} {f'of the scope {scope}' if scope else 'with no scope'}"
        for scope, count in counts.items()
    )
