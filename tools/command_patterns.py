"""Patterns such as `git status *`, and the command lines that they allow."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from .shell_syntax import Command, Word, simple_commands

_ANY_ARGUMENTS = Word("*", "glob")
# With -v these take a variable's name, and bash runs what that holds: printf -v 'a[$(command)]'.
_EVALUATE_NAMES = ("printf", "test")
_WILDCARD = re.compile(r"[*?]")
# What a `*` inside a word never stands for: an option, a path from the root or a home folder, and a way up.
_SURPRISES = tuple(map(re.compile, (r"^-", r"(?:^|=)[/~]", r"(?:^|[=/])\.\.(?:/|$)")))


def parse_pattern(pattern: str) -> Command | None:
    """None unless it is one simple command."""
    commands = simple_commands(pattern)
    return commands[0] if commands and len(commands) == 1 else None


def not_allowed(line: str, patterns: Iterable[str]) -> list[Command] | None:
    """The line's commands that no pattern allows. None if no pattern could allow the line."""
    commands = simple_commands(line)
    if commands is None or any(map(_hides_its_effect, commands)):
        return None
    parsed = [each for each in map(parse_pattern, patterns) if each]
    return [command for command in commands if not any(_matches(command, pattern) for pattern in parsed)]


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
