"""The patterns that camer offers when the user allows a command for the session.

They cover less than one that the user writes: other operands, but no other options, and no path that needs approval.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from glob import iglob
from itertools import takewhile
from os.path import lexists, normpath
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .command_patterns import Command, Word, not_allowed, simple_commands
from .folder import Folder, walk

_HAVE_NO_SUBCOMMANDS = re.compile(
    "ls|cat|head|tail|wc|grep|echo|pwd|cd|which|file|stat|du|df|diff|cut|tr|nl|jq|sleep|touch|mkdir|true"
    "|basename|dirname|realpath|uname|whoami|pytest|mypy|pyright|tsc|eslint"
)
# With a free choice of arguments, each of these does anything at all, or something that cannot be undone.
_OPEN_ENDED = re.compile(
    # They run another command.
    r"env|sudo|doas|su|runuser|pkexec|xargs|parallel|time|timeout|nice|ionice|nohup|setsid|stdbuf|watch|flock|chroot"
    r"|unshare|nsenter|[sl]trace|gdb|script|busybox|ssh|tmux|screen|find|fd|rg|sort|tar|zip|rsync|npx|bunx|uvx"
    # They run code.
    r"|(?:ba|da|z|k|c|tc|fi|pw)?sh|i?python|pypy|node|deno|perl|ruby|php|lua|rscript|osascript|[gmn]?awk|sed|n?vim?"
    r"|emacs|sqlite|psql|mysql"
    # They change the shell that runs the rest of the line.
    r"|eval|exec|source|command|builtin|trap|alias|set|shopt|hash|enable|let|read|mapfile|readarray"
    # They destroy or send.
    r"|rm|mv|cp|ln|dd|tee|shred|truncate|chmod|chown|p?kill|killall|date|curl|wget|scp|nc"
    # Its options need no dash, and one of them shows the environment with its keys.
    r"|ps"
    # Subcommands that do one of those.
    r"|run|x|dlx|shell|config|foreach|rebase|bisect|clone|difftool"
)
_RUN_A_NAMED_SCRIPT = ("npm", "pnpm", "yarn")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")
_DEEPEST_SUBCOMMAND = 2
# For any other program, leaving an option out is a change too: it may be the one that makes a dry run.
_READERS = re.compile(
    "ls|cat|head|tail|wc|grep|echo|pwd|cd|which|file|stat|du|df|diff|cut|tr|nl|jq|sleep|true|basename|dirname|realpath"
    "|uname|whoami|git (?:status|log|diff|show|blame)(?: .*)?"
)
_CHECKERS = re.compile(r"pytest|mypy|pyright|\S+ (?:run )?test(?: .*)?")
# +main forces a push, :main deletes a branch, @file holds more arguments, and CC=x sets a variable.
_OPTION = re.compile(r"[-+:@]|[\w.-]+\+?=")
_PATH_OR_NUMBER = re.compile(r"\d+|.*/.*|\.|.+\.\w+")
_COMMIT_MESSAGE = re.compile(r"-[a-z]*m|--message")
_RECURSIVE = re.compile(r"-\w*[rRd]|--(?:rec|der|dir)")
_GIVES_PATTERN = re.compile(r"-\w*[ef]|--(?:reg|file)")
_MOST_FOLDERS = 16


class _Option(NamedTuple):
    name: str
    value: Word | None = None
    """The word after it, where that may be the option's own."""


@dataclass(frozen=True)
class SessionPattern:
    prefix: tuple[str, ...]
    options: tuple[_Option, ...]
    awaits_subcommand: bool
    """The user saw no word after the program's subcommand, so one there may be a second: `git stash drop`."""

    def __str__(self) -> str:
        options = [word for name, value in self.options for word in ([name, value.text] if value else [name])]
        return f"{shlex.join([*self.prefix, *options])} *"

    def covers(self, command: Command, folder: Folder, places: Sequence[Path]) -> bool:
        """Whether this pattern allows the command in each of `places`, the folders that it may run in."""
        start, arguments = command[: len(self.prefix)], command[len(self.prefix) :]
        if start != tuple(map(Word, self.prefix)) or not places or any(each.kind == "output" for each in arguments):
            return False
        first = arguments[0].text if arguments else ""
        if self.awaits_subcommand and _SUBCOMMAND.fullmatch(first) and not any(lexists(at / first) for at in places):
            return False
        program = _program(self.prefix)
        return self._has_seen_options(arguments, program) and not any(
            folder.caution(path, writing=not _READERS.fullmatch(program))
            for place in places
            for path in _paths(program, arguments, place)
        )

    def _has_seen_options(self, arguments: Command, program: str) -> bool:
        given = list(_options(arguments))
        if _READERS.fullmatch(program) or _CHECKERS.fullmatch(program):
            return all(any(_is_as_seen(each, seen) for seen in self.options) for each in given)
        return len(given) == len(self.options) and all(map(_is_as_seen, given, self.options))


def is_covered(line: str, written: Sequence[str], offered: Sequence[SessionPattern], folder: Folder) -> bool:
    """Whether each command of the line fits a pattern that the user wrote, or one that they agreed to."""
    return _uncovered(line, written, offered, folder) == []


def patterns_to_offer(
    line: str, written: Sequence[str], offered: Sequence[SessionPattern], folder: Folder
) -> tuple[SessionPattern, ...]:
    """Return the patterns that would allow the rest of the line, or none if any part has no pattern fit to allow."""
    found = [_pattern_for(command) for command in _uncovered(line, written, offered, folder) or ()]
    new = tuple(dict.fromkeys(filter(None, found)))
    return new if all(found) and is_covered(line, written, [*offered, *new], folder) else ()


def _uncovered(
    line: str, written: Sequence[str], offered: Sequence[SessionPattern], folder: Folder
) -> list[Command] | None:
    if not (rest := not_allowed(line, written)):
        return rest
    left: list[Command] = []
    places = [folder.root]
    for command in simple_commands(line) or ():
        if command in rest and not any(each.covers(command, folder, places) for each in offered):
            left.append(command)
        places = _places_after(command, places)
    return left


def _places_after(command: Command, places: list[Path]) -> list[Path]:
    """Return where the next command may run, or nothing if that is unknown. A `cd` may fail, so the old places stay."""
    match command:
        case (Word("cd"), Word(target, "literal")) if not _OPTION.match(target) and len(places) < _MOST_FOLDERS:
            return list(dict.fromkeys([*places, *(Path(normpath(place / target)) for place in places)]))
        case (Word("cd" | "pushd" | "popd"), *_):
            return []
        case _:
            return places


def _pattern_for(command: Command) -> SessionPattern | None:
    if not (prefix := tuple(_prefix(command))):
        return None
    program, arguments = _program(prefix), command[len(prefix) :]
    options = [_Option(each.name) if _is_operand(program, each) else each for each in _options(arguments)]
    has_operands = len(arguments) > len(options)
    may_go_deeper = program.count(" ") == 1 and not _READERS.fullmatch(program)
    return SessionPattern(prefix, tuple(options), may_go_deeper and not has_operands)


def _options(arguments: Command) -> Iterator[_Option]:
    for word, after in zip(arguments, (*arguments[1:], None), strict=False):
        if _OPTION.match(word.text):
            may_take_it = after and word.text[0] == "-" and "=" not in word.text and not _OPTION.match(after.text)
            yield _Option(word.text, after if may_take_it else None)


def _is_operand(program: str, option: _Option) -> bool:
    """Whether the word after an option may change. In doubt it may not, as in `-exec PROGRAM` or `-X GET`."""
    if not option.value or _READERS.fullmatch(program):
        return True
    if program == "git commit" and _COMMIT_MESSAGE.fullmatch(option.name):
        return True
    is_letters = len(option.name) == 2 or (option.name[1:2] != "-" and _HAVE_NO_SUBCOMMANDS.fullmatch(program))
    return bool(is_letters and _PATH_OR_NUMBER.fullmatch(option.value.text))


def _is_as_seen(given: _Option, seen: _Option) -> bool:
    return given.name == seen.name and seen.value in (None, given.value)


def _paths(program: str, arguments: Command, place: Path) -> Iterator[str]:
    """Yield each path that the command may reach from this place. Any word may be one."""
    yield str(place)
    named = [path for word in arguments for path in _named_by(word, place)]
    yield from map(str, named)
    if program == "diff" or (program == "grep" and any(_RECURSIVE.match(each.text) for each in arguments)):
        for top in named if _names_a_target(arguments, place) else [*named, place]:
            yield from map(str, walk(top))


def _names_a_target(arguments: Command, place: Path) -> bool:
    """Whether grep is told where to search. If not, it searches the folder that it runs in."""
    if any(_GIVES_PATTERN.match(each.text) for each in arguments):
        return False  # any word may be a pattern
    after_pattern = [each for each in arguments if not (_OPTION.match(each.text) or each.text.isdigit())][1:]
    return any(lexists(path) for each in after_pattern for path in _named_by(each, place))


def _named_by(word: Word, place: Path) -> Iterable[Path]:
    if word.kind == "glob" and re.search(r"~|(?:^|/)\.[^/]*[*?]", word.text):
        return [Path("/")]  # a home folder, or a glob that can stand for ..
    matches = iglob(word.text, root_dir=place) if word.kind == "glob" else ()  # noqa: PTH207 (Path's has hidden files)
    # A path may stand inside a word, as in HEAD:.env or --file=.env.
    return [place / each for each in {word.text, *re.split("[:=]", word.text), *matches} if each]


def _program(prefix: Sequence[str]) -> str:
    """Return the program's name with its subcommands: `python3 -m pytest` is `pytest`."""
    program, *subcommands = prefix[2:] if prefix[1:2] == ("-m",) else prefix
    return " ".join([_name(program), *subcommands])


def _prefix(command: Command) -> list[str]:
    words = [word.text for word in takewhile(lambda word: word.kind == "literal", command)]
    launcher: list[str] = []
    if len(words) > 2 and (_name(words[0]), words[1]) == ("python", "-m"):
        launcher, words = words[:2], words[2:]
    if not words:
        return []
    program, *arguments = words
    if _HAVE_NO_SUBCOMMANDS.fullmatch(_name(program)):
        return [*launcher, program]
    subcommands = list(takewhile(_SUBCOMMAND.fullmatch, arguments[:_DEEPEST_SUBCOMMAND]))
    runs_a_script = program in _RUN_A_NAMED_SCRIPT and subcommands[:1] == ["run"]
    named = subcommands[1:] if runs_a_script else subcommands
    if not named or any(_OPEN_ENDED.fullmatch(each) for each in (_name(program), *named)):
        return []
    return [*launcher, program, *subcommands]


def _name(program: str) -> str:
    """Return a program's name without its folder or version: /usr/bin/python3.12 is python."""
    return PurePosixPath(program).name.lower().rstrip("0123456789.")
