"""Which patterns to offer when the user allows a command for the session."""

import re
import shlex
from collections.abc import Iterable
from itertools import takewhile
from pathlib import PurePosixPath

from .command_patterns import not_allowed
from .shell_syntax import Command

_HAVE_NO_SUBCOMMANDS = re.compile(
    "ls|cat|head|tail|wc|grep|echo|pwd|cd|which|file|stat|du|df|diff|cut|tr|nl|jq|ps|date|sleep|touch|mkdir|true"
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
    r"|rm|mv|cp|ln|dd|tee|shred|truncate|chmod|chown|p?kill|killall|curl|wget|scp|nc"
    # Subcommands that do one of those.
    r"|run|x|dlx|shell|config|foreach|rebase|bisect|clone|difftool"
)
_RUN_A_NAMED_SCRIPT = ("npm", "pnpm", "yarn")
_SUBCOMMAND = re.compile(r"[a-z][a-z:_-]*")
_DEEPEST_SUBCOMMAND = 2


def patterns_to_offer(line: str, granted: Iterable[str]) -> tuple[str, ...]:
    """Those that would allow the rest of the line. None at all if any part has no prefix that is fit to allow."""
    prefixes = [_prefix(command) for command in not_allowed(line, granted) or ()]
    return tuple(dict.fromkeys(f"{shlex.join(each)} *" for each in prefixes)) if all(prefixes) else ()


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
    """/usr/bin/python3.12 is python."""
    return PurePosixPath(program).name.lower().rstrip("0123456789.")
