"""Edits a settings file, in JSON or TOML, and leaves the rest of its text as it is."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from difflib import SequenceMatcher
from functools import reduce
from itertools import pairwise
from operator import getitem
from typing import Any, cast

import tomlkit
import tree_sitter_json
from tree_sitter import Language, Node, Parser

Keys = tuple[str | int, ...]


_JSON = Language(tree_sitter_json.language())


class JsonDocument:
    """JSON that may hold comments and trailing commas. An edit replaces only the bytes that it must."""

    def __init__(self, text: str) -> None:
        self._source = text.encode()
        if not self._standard_json().strip():
            self._source += b"{}\n" if text[-1:] in "\n" else b"\n{}\n"
        self._parse()
        indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
        self._indent = indented[1] if indented else "  "

    @property
    def text(self) -> str:
        return self._source.decode()

    def put(self, keys: Keys, value: Any) -> None:
        """Set a value, whose parent must exist. The index after a list's last appends."""
        parent, key = self._value(keys[:-1]), keys[-1]
        if member := _members(parent).get(key):
            old = _value_of(member)
            margin = self._margin(old) if _spans_lines(old) else None
            self._splice((old.start_byte, old.end_byte, self._as_json(value, margin)))
        else:
            self._append(parent, f"{json.dumps(key)}: " if isinstance(key, str) else "", value)

    def remove(self, keys: Keys) -> None:
        parent = self._value(keys[:-1])
        member = _members(parent)[keys[-1]]
        start, end = member.start_byte, member.end_byte
        comma = self._comma_after(member)
        if comma is None and (previous := member.prev_named_sibling):
            comma = self._comma_after(previous)
        space_start = len(self._source[:start].rstrip())
        # Joining what follows to the line above could put it inside a comment.
        if self._source[end:].lstrip(b", \t").startswith(b"\n") or b"\n" not in self._source[space_start:start]:
            start = space_start
        self._splice((start, end, ""), *([] if comma is None else [(comma, comma + 1, "")]))
        parent = self._value(keys[:-1])
        if not self._source[parent.start_byte + 1 : parent.end_byte - 1].strip():
            self._splice((parent.start_byte + 1, parent.end_byte - 1, ""))

    def has_comment(self, keys: Keys) -> bool:
        node = self._value(keys)
        return any(each.type == "comment" for each in _tokens(self._source[node.start_byte : node.end_byte]))

    def _append(self, parent: Node, label: str, value: Any) -> None:
        last = parent.named_children[-1] if parent.named_children else None
        if last and not _spans_lines(parent):
            self._splice((last.end_byte, last.end_byte, f", {label}{self._as_json(value, None)}"))
            return
        closing = parent.end_byte - 1
        end = len(self._source[:closing].rstrip())  # after any comment on the last member
        is_on_own_line = last and last.start_point.row > parent.start_point.row
        margin = self._margin(last) if last and is_on_own_line else self._margin(parent) + self._indent
        text = f"\n{margin}{label}{self._as_json(value, margin)}"
        if not last:
            self._splice((end, closing, f"{text}\n{self._margin(parent)}"))
        elif self._comma_after(last) is None:
            self._splice((last.end_byte, end, f",{self._source[last.end_byte : end].decode()}{text}"))
        else:
            self._splice((end, end, f"{text},"))

    def _as_json(self, value: Any, margin: str | None) -> str:
        """Return the value as JSON, indented from the margin, or on one line if there is none."""
        text = json.dumps(value, ensure_ascii=False, indent=None if margin is None else self._indent)
        return text.replace("\n", f"\n{margin}")

    def _margin(self, node: Node) -> str:
        line = self._source[: node.start_byte].rpartition(b"\n")[2]
        return line[: len(line) - len(line.lstrip())].decode()

    def _comma_after(self, member: Node) -> int | None:
        following = (each for each in _tokens(self._source) if each.start_byte >= member.end_byte)
        token = next(each for each in following if each.type != "comment")
        return token.start_byte if token.type == "," else None

    def _value(self, keys: Keys) -> Node:
        node = self._root
        for key in keys:
            node = _value_of(_members(node)[key])
        return node

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        for start, end, text in sorted(edits, reverse=True):
            self._source = self._source[:start] + text.encode() + self._source[end:]
        self._parse()

    def _parse(self) -> None:
        data = json.loads((plain := self._standard_json()).decode())
        if not isinstance(data, dict):
            raise ValueError("it should hold a JSON object")
        # The grammar knows no "+" in an exponent. Only positions are read from this tree, and keys.
        tree = Parser(_JSON).parse(re.sub(rb"(?<=\d[eE])\+(?=\d)", b"-", plain)).root_node
        if tree.has_error:
            raise ValueError("it is not standard JSON")
        self.data, self._root = cast(dict[str, Any], data), tree.named_children[0]

    def _standard_json(self) -> bytes:
        """Return standard JSON, with spaces for comments and trailing commas so that all positions stay the same."""
        tokens = list(_tokens(self._source))
        code = [each for each in tokens if each.type != "comment"]
        trailing = [each for each, after in pairwise(code) if each.type == "," and after.type in ("}", "]")]
        plain = bytearray(self._source)
        for token in (*trailing, *(each for each in tokens if each.type == "comment")):
            span = slice(token.start_byte, token.end_byte)
            plain[span] = re.sub(rb"[^\n]", b" ", self._source[span])
        return bytes(plain)


def _tokens(source: bytes) -> Iterator[Node]:
    waiting = [Parser(_JSON).parse(source).root_node]
    while waiting:
        node = waiting.pop()
        if node.child_count and node.type != "string":
            waiting += reversed(node.children)
        elif not node.is_missing:
            yield node


def _members(parent: Node) -> dict[str | int, Node]:
    """Return a list's or an object's members. Of two with one key the later counts, as it does for the clients."""
    if parent.type == "array":
        return dict(enumerate(parent.named_children))
    return {json.loads(pair.children[0].text or b""): pair for pair in parent.named_children}


def _value_of(member: Node) -> Node:
    return member.child_by_field_name("value") or member


def _spans_lines(node: Node) -> bool:
    return node.end_point.row > node.start_point.row


class TomlDocument:
    def __init__(self, text: str) -> None:
        self._text, self.data = text, tomllib.loads(text)
        self._ending = text[len(text.rstrip("\n")) :] if text else "\n"

    @property
    def text(self) -> str:
        """The file ends as it did, with no blank line left where a table was."""
        return self._text.rstrip("\n") + self._ending if self._text.strip() else ""

    def put(self, keys: Keys, value: Any) -> None:
        if isinstance(value, dict):
            # tomlkit would put a new table between the next one and its comment, or among dotted keys.
            above = self._text.rstrip("\n") + "\n\n" if self._text else ""
            with suppress(tomllib.TOMLDecodeError):  # an inline table cannot be added to from outside
                self._set_text(above + tomlkit.dumps(_nested(keys, value)))
                return
        root = tomlkit.parse(self._text)
        _parent(root, keys)[keys[-1]] = value
        self._set_text(root.as_string())

    def remove(self, keys: Keys) -> None:
        root = tomlkit.parse(self._text)
        del _parent(root, keys)[keys[-1]]
        self._set_text(_with_comments_of(self._text, root.as_string()))

    def has_comment(self, keys: Keys) -> bool:
        return False  # a comment on a line of its own outlives its table

    def _set_text(self, text: str) -> None:
        self.data, self._text = tomllib.loads(text), text


Document = JsonDocument | TomlDocument
"""Making one from text that is not valid raises ValueError."""


def _nested(keys: Keys, value: Any) -> Any:
    return {keys[0]: _nested(keys[1:], value)} if keys else value


def _parent(root: Any, keys: Keys) -> Any:
    return reduce(getitem, keys[:-1], root)


def _with_comments_of(before: str, after: str) -> str:
    """Put back the comments that tomlkit removed with a table, though they stand above the next one."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    lines: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            lines += [line for line in old[start:end] if line.lstrip().startswith("#")]
        lines += new[new_start:new_end]
    return "".join(lines)
