"""Parses a command line into simple commands, and matches them against patterns such as `git status *`.

Only a small part of bash is understood, and no pattern allows the rest. tree-sitter's grammar is made for editors, and
reads some lines otherwise than bash. So its tree counts only if the text of each word, and between words, bears it out.
"""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from tree_sitter import Node


# With -v these take a variable's name, and bash runs what that holds: printf -v 'a[$(command)]'.
_EVALUATE_NAMES = ("printf", "test")
_WILDCARD = re.compile(r"[*?]")
# What a `*` inside a word never stands for: an option, a path from the root or a home folder, and a way up.
_SURPRISES = tuple(map(re.compile, (r"^-", r"(?:^|=)[/~]", r"(?:^|[=/])\.\.(?:/|$)")))

_LONGEST_LINE = 10_000
_GROUPS = ("program", "list", "pipeline")
_OPERATORS = (";", "&", "&&", "||", "|", "|&")
# The grammar takes some of these for the name of a program.
_KEYWORDS = re.compile(r"time|coproc|function|select|for|while|until|do|done|if|then|elif|else|fi|case|in|esac")
_QUOTED = r"""'[^']*'|"(?:[^"$`\\]|\\[^$`\n])*"|\\[!-~]"""
_PLAIN = r"[\w@%+=:,./^~-]"
_LITERAL = re.compile(rf"(?:{_PLAIN}|{_QUOTED})+")
_GLOB = re.compile(rf"(?:{_PLAIN}|[*?])+")
_HOME_FOLDER = re.compile(r"(?:^|[=:])~")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_HARMLESS_REDIRECTION = re.compile(r"[12]?>&[12]|(?:[12&]?>>?|<) ?/dev/null")
_BETWEEN_WORDS = re.compile(r"(?:[ \t](?:\\\n)?)+")


@dataclass(frozen=True)
class Word:
    text: str
    kind: Literal["literal", "glob", "output"] = "literal"
    """A literal reaches the program as `text`. The shell makes paths of a glob, and runs a command for its output."""


Command = tuple[Word, ...]
_ANY_ARGUMENTS = Word("*", "glob")


def parse_pattern(pattern: str) -> Command | None:
    """Parse a pattern, or return None unless it is one simple command."""
    commands = simple_commands(pattern)
    return commands[0] if commands and len(commands) == 1 else None


def not_allowed(line: str, patterns: Iterable[str]) -> list[Command] | None:
    """Return the line's commands that no pattern allows, or None if no pattern could allow the line."""
    commands = simple_commands(line)
    if commands is None or any(map(_hides_its_effect, commands)):
        return None
    parsed = [each for each in map(parse_pattern, patterns) if each]
    return [command for command in commands if not any(_matches(command, pattern) for pattern in parsed)]


def simple_commands(line: str) -> list[Command] | None:
    """Return every command of a chain, a pipe or a substitution, or None if the line may do more than run those."""
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    if len(line) > _LONGEST_LINE or not re.sub("[\t\n]", "", line).isprintable():
        return None
    source = line.strip(" \t\n").encode()
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    if root.has_error or not root.children or root.children[0].start_byte or root.children[-1].end_byte < len(source):
        return None
    try:
        return list(_Reader(source).commands(root))
    except (_UnsupportedSyntax, RecursionError):
        return None


def _hides_its_effect(command: Command) -> bool:
    program, *arguments = command
    if _has_wildcard(program):
        return True
    if program.text in _EVALUATE_NAMES and any(w.kind != "literal" or w.text.startswith("-v") for w in arguments):
        return True
    # Anyone can put a file called --output=x in a repository, and a glob would make an option of it.
    return any(word.kind == "glob" and word.text[0] in "*?-" for word in arguments)


def _matches(command: Command, pattern: Command) -> bool:
    if pattern[-1] == _ANY_ARGUMENTS:
        pattern = pattern[:-1]
        command = command[: len(pattern)]
    return len(command) == len(pattern) and all(map(_fits, command, pattern))


def _fits(word: Word, wanted: Word) -> bool:
    if word == wanted:
        return True
    if word.kind == "output" or _has_wildcard(word) or not _has_wildcard(wanted):
        return False
    surprises = any(len(each.findall(word.text)) > len(each.findall(wanted.text)) for each in _SURPRISES)
    return fnmatchcase(word.text, wanted.text) and not surprises


def _has_wildcard(word: Word) -> bool:
    return word.kind == "glob" and bool(_WILDCARD.search(word.text))


class _UnsupportedSyntax(Exception):
    pass


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def commands(self, node: "Node") -> Iterator[Command]:
        if node.type in _GROUPS:
            yield from self._sequence(node.children)
        elif node.type == "redirected_statement":
            self._check_spacing(node)
            body, *redirections = node.children
            _require(all(_HARMLESS_REDIRECTION.fullmatch(self._text(each)) for each in redirections))
            yield from self.commands(body)
        else:
            _require(node.type == "command")
            yield from self._command(node)

    def _sequence(self, nodes: list["Node"]) -> Iterator[Command]:
        for first, second in pairwise(nodes):
            gap = self._gap(first, second)
            _require(
                not gap.strip(" \t\n") and ("\n" in gap or (first.type in _OPERATORS) != (second.type in _OPERATORS))
            )
        for node in nodes:
            if node.type in _OPERATORS:
                _require(self._text(node) == node.type)
            else:
                yield from self.commands(node)

    def _command(self, node: "Node") -> Iterator[Command]:
        self._check_spacing(node)
        name = self._text(node.children[0])
        _require(node.children[0].type == "command_name" and not _KEYWORDS.fullmatch(name))
        words: list[Word] = []
        for child in node.children:
            text = self._text(child)
            if _GLOB.fullmatch(text) and (_HOME_FOLDER.search(text) or not _LITERAL.fullmatch(text)):
                words.append(Word(text, "glob"))
            elif _LITERAL.fullmatch(text):
                _require(not _HOME_FOLDER.search(re.sub(_QUOTED, "q", text)))
                words.append(Word(shlex.split(text)[0]))
            else:
                yield from self._substitution(child)
                words.append(Word(text, "output"))
        _require(words[0].kind != "output" and not _ASSIGNMENT.match(name))
        yield tuple(words)

    def _substitution(self, node: "Node") -> Iterator[Command]:
        """Yield the commands of a `$(...)` that is a whole word, in double quotes or not."""
        if node.type == "string" and node.child_count == 3:
            _require(self._text(node) == f'"{self._text(node.children[1])}"')
            node = node.children[1]
        _require(node.type == "command_substitution" and node.child_count > 2)
        opening, *body, closing = node.children
        _require((self._text(opening), self._text(closing)) == ("$(", ")"))
        _require(not (self._gap(opening, body[0]) + self._gap(body[-1], closing)).strip(" "))
        yield from self._sequence(body)

    def _check_spacing(self, node: "Node") -> None:
        _require(all(_BETWEEN_WORDS.fullmatch(self._gap(*pair)) for pair in pairwise(node.children)))

    def _text(self, node: "Node") -> str:
        return self._source[node.start_byte : node.end_byte].decode()

    def _gap(self, first: "Node", second: "Node") -> str:
        return self._source[first.end_byte : second.start_byte].decode()


def _require(condition: bool) -> None:
    if not condition:
        raise _UnsupportedSyntax
