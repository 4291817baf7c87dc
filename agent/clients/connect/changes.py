"""What connecting or disconnecting does to a client's files: worked out whole, shown, and then written."""

import difflib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from ....memory import CamerError
from ....memory.base.secrets import mask
from ....tools.atomic import replacing
from . import entries
from .clients import Client
from .document import Document
from .json_document import JsonDocument
from .launch import Launch
from .toml_document import TomlDocument

_BOM = "\ufeff"
_PASSWORD = re.compile(r"""(?i)(://[^\s:/"]*:)[^\s"]*(?=@)|(password\s*=\s*)(?:'[^']*'|[^\s"&]+)""")

Edit = tuple[Path, Callable[[Document], None]]


@dataclass(frozen=True)
class Change:
    path: Path
    before: str
    after: str

    def diff(self) -> str:
        """Fit to show: these files hold other servers' keys, and an entry made by hand may hold a password."""
        name = str(self.path)
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), name, name, n=2, lineterm="")
        return "\n".join(mask(_PASSWORD.sub(r"\1\2***", line)) for line in lines)


def connecting(client: Client, launch: Launch) -> list[Change]:
    edits: list[Edit] = [(client.mcp_file, lambda document: entries.add_server(document, client, launch))]
    if hooks := client.hooks:
        edits.append((hooks.file, lambda document: entries.add_hooks(document, hooks, launch.hook_line(client.name))))
    return _changes(edits)


def disconnecting(client: Client) -> list[Change]:
    edits: list[Edit] = [(client.mcp_file, lambda document: entries.remove_server(document, client))]
    if hooks := client.hooks:
        edits.append((hooks.file, lambda document: entries.remove_hooks(document, hooks)))
    return _changes(edits)


def write(changes: Sequence[Change]) -> None:
    """No file is replaced until every draft is written."""
    for change in changes:
        if change.path.exists() and not os.access(change.path, os.W_OK):
            raise CamerError(f"Nothing was changed: {change.path} is read-only. Make the change above by hand.")
    with ExitStack() as drafts:
        for change in changes:
            draft = drafts.enter_context(replacing(change.path, 0o600))
            draft.write(change.after.encode())
            draft.flush()
    for change in changes:
        if change.after.strip() in ("", "{}") and not change.path.is_symlink():
            change.path.unlink()


def _changes(edits: Sequence[Edit]) -> list[Change]:
    changes: list[Change] = []
    for path in dict.fromkeys(path for path, _ in edits):
        try:
            before = path.read_bytes().decode() if path.exists() else ""
            after = _edited(path, before, [edit for file, edit in edits if file == path])
        except (ValueError, RecursionError) as error:
            why = "it is not UTF-8 text" if isinstance(error, UnicodeError) else str(error)
            raise CamerError(f"Nothing was changed: cannot read {path}: {why}. Fix it, and run this again.") from None
        if after != before:
            changes.append(Change(path, before, after))
    return changes


def _edited(path: Path, saved: str, edits: Sequence[Callable[[Document], None]]) -> str:
    newline = "\r\n" if 0 < saved.count("\n") == saved.count("\r\n") else "\n"
    text = saved.removeprefix(_BOM).replace(newline, "\n")
    document = TomlDocument(text) if path.suffix == ".toml" else JsonDocument(text)
    data = document.data
    for edit in edits:
        edit(document)
    if document.data == data:
        return saved
    return (_BOM if saved.startswith(_BOM) else "") + document.text.replace("\n", newline)
