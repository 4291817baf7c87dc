"""Connects or disconnects a client: works out the changes to its settings, shows them, and writes them."""

import difflib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from ....memory import CamerError
from ....memory.base.secrets import mask
from ....tools.atomic import replacing
from ..known.client import Connection, Hooks
from .documents import Document, JsonDocument, Keys, TomlDocument
from .launch import FOLDER_VARIABLES, Launch, is_hook_line

_BOM = "\ufeff"
_PASSWORD = re.compile(r"""(?i)(://[^\s:/"]*:)[^\s"]*(?=@)|(password\s*=\s*)(?:'[^']*'|[^\s"&]+)""")

Edit = tuple[Path, Callable[[Document], None]]

_SERVER = "camer"


@dataclass(frozen=True)
class Change:
    path: Path
    before: str
    after: str

    def diff(self) -> str:
        """Return the change as a diff with secrets masked, since these files hold keys and passwords."""
        name = str(self.path)
        lines = difflib.unified_diff(self.before.splitlines(), self.after.splitlines(), name, name, n=2, lineterm="")
        return "\n".join(mask(_PASSWORD.sub(r"\1\2***", line)) for line in lines)


def connecting(client: Connection, launch: Launch) -> list[Change]:
    edits: list[Edit] = [(client.mcp_file(), lambda document: _add_server(document, client, launch))]
    if hooks := client.hooks:
        edits.append((hooks.file(), lambda document: _add_hooks(document, hooks, launch.hook_line(client.name))))
    return _changes(edits)


def disconnecting(client: Connection) -> list[Change]:
    edits: list[Edit] = [(client.mcp_file(), lambda document: _remove_server(document, client))]
    if hooks := client.hooks:
        edits.append((hooks.file(), lambda document: _remove_hooks(document, hooks)))
    return _changes(edits)


def write(changes: Sequence[Change]) -> None:
    """Write the changes. No file is replaced until every draft is written."""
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


def _add_hooks(document: Document, hooks: Hooks, line: str) -> None:
    """Add camer's hooks. One that is there keeps its settings and its place, by which Codex trusts it."""
    for event in hooks.events:
        if found := _camer_hooks(document, event):
            _set(document, (*found[0], "command"), line)
            for repeated in reversed(found[1:]):
                _remove_hook(document, repeated)
            continue
        group = {"hooks": [{"type": "command", "command": line, "timeout": hooks.timeout}]}
        if groups := _read(document, ("hooks", event), list):
            document.put(("hooks", event, len(groups)), group)
        else:
            _set(document, ("hooks", event), [group])


def _remove_hooks(document: Document, hooks: Hooks) -> None:
    for event in hooks.events:
        for keys in reversed(_camer_hooks(document, event)):
            _remove_hook(document, keys)


def _add_server(document: Document, client: Connection, launch: Launch) -> None:
    keys = (client.servers_key, _SERVER)
    wanted: dict[str, Any] = {"type": "stdio"} if client.names_transport else {}
    wanted |= {"command": launch.program, "args": ["mcp", *launch.flags]}
    if not (present := _read(document, keys, dict)):
        _set(document, keys, wanted | ({"env": dict(launch.environment)} if launch.environment else {}))
    elif "command" in present:  # else the user has pointed it at a camer on the network
        for name, value in wanted.items():
            _set(document, (*keys, name), value)
        for name in FOLDER_VARIABLES:
            if name in launch.environment:
                _set(document, (*keys, "env", name), launch.environment[name])
            elif name in _read(document, (*keys, "env"), dict):
                _remove(document, (*keys, "env", name))


def _remove_server(document: Document, client: Connection) -> None:
    if "command" in _read(document, keys := (client.servers_key, _SERVER), dict):
        _remove(document, keys)


def _camer_hooks(document: Document, event: str) -> list[Keys]:
    groups = [("hooks", event, index, "hooks") for index in range(len(_read(document, ("hooks", event), list)))]
    handlers = [(*group, index) for group in groups for index in range(len(_read(document, group, list)))]
    return [keys for keys in handlers if is_hook_line(_read(document, keys, dict).get("command"))]


def _remove_hook(document: Document, keys: Keys) -> None:
    is_alone = len(_read(document, keys[:-1], list)) == 1
    _remove(document, keys[:-2] if is_alone else keys)


def _remove(document: Document, keys: Keys) -> None:
    """Remove an entry, and the sections that it leaves empty."""
    document.remove(keys)
    if (parent := keys[:-1]) and _find(document, parent) in ({}, []) and not document.has_comment(parent):
        _remove(document, parent)


def _set(document: Document, keys: Keys, value: Any) -> None:
    if _find(document, keys[:-1]) is None:
        _set(document, keys[:-1], {keys[-1]: value})
    elif _find(document, keys) != value:
        document.put(keys, value)


def _read(document: Document, keys: Keys, kind: type[Any]) -> Any:
    """Return the list or table at these keys, or an empty one if it is missing."""
    return _checked(_find(document, keys), keys, kind)


def _find(document: Document, keys: Keys) -> Any:
    value: Any = document.data
    for depth, key in enumerate(keys):
        section = _checked(value, keys[:depth], list if isinstance(key, int) else dict)
        value = section[key] if isinstance(key, int) else cast(dict[str, Any], section).get(key)
    return value


def _checked(value: Any, keys: Keys, kind: type[Any]) -> Any:
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"'{'.'.join(map(str, keys))}' should be {'a list' if kind is list else 'a set of keys'}")
    return kind() if value is None else value
