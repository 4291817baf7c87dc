"""camer's entries in a client's settings: its hooks, and its MCP server."""

from typing import Any, cast

from .clients import Client, Hooks
from .document import Document, Keys
from .launch import FOLDER_VARIABLES, Launch, is_hook_line

_SERVER = "camer"


def add_hooks(document: Document, hooks: Hooks, line: str) -> None:
    """An entry that is there keeps its place and the user's changes. Codex trusts a hook by its place."""
    for event in hooks.events:
        if found := _hooks_of_ours(document, event):
            _set(document, (*found[0], "command"), line)
            for repeated in reversed(found[1:]):
                _remove_hook(document, repeated)
            continue
        group = {"hooks": [{"type": "command", "command": line, "timeout": hooks.timeout}]}
        if groups := _read(document, ("hooks", event), list):
            document.put(("hooks", event, len(groups)), group)
        else:
            _set(document, ("hooks", event), [group])


def remove_hooks(document: Document, hooks: Hooks) -> None:
    for event in hooks.events:
        for keys in reversed(_hooks_of_ours(document, event)):
            _remove_hook(document, keys)


def add_server(document: Document, client: Client, launch: Launch) -> None:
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


def remove_server(document: Document, client: Client) -> None:
    if "command" in _read(document, keys := (client.servers_key, _SERVER), dict):
        _remove(document, keys)


def _hooks_of_ours(document: Document, event: str) -> list[Keys]:
    groups = [("hooks", event, index, "hooks") for index in range(len(_read(document, ("hooks", event), list)))]
    handlers = [(*group, index) for group in groups for index in range(len(_read(document, group, list)))]
    return [keys for keys in handlers if is_hook_line(_read(document, keys, dict).get("command"))]


def _remove_hook(document: Document, keys: Keys) -> None:
    is_alone = len(_read(document, keys[:-1], list)) == 1
    _remove(document, keys[:-2] if is_alone else keys)


def _remove(document: Document, keys: Keys) -> None:
    """With the sections that it leaves empty."""
    document.remove(keys)
    if (parent := keys[:-1]) and _find(document, parent) in ({}, []) and not document.has_comment(parent):
        _remove(document, parent)


def _set(document: Document, keys: Keys, value: Any) -> None:
    if _find(document, keys[:-1]) is None:
        _set(document, keys[:-1], {keys[-1]: value})
    elif _find(document, keys) != value:
        document.put(keys, value)


def _read(document: Document, keys: Keys, kind: type[Any]) -> Any:
    """Empty, if it is missing."""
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
