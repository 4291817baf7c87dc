"""The files in a folder that are neither hidden nor named by a .gitignore."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..base.errors import InputError
from ..base.text import decoded

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_Rules = list[tuple[Path, "GitIgnoreSpec"]]
"""Each .gitignore with its folder, the nearest first."""


def files_in(folder: Path, skipped: Counter[str]) -> list[Path]:
    root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)
    above = [rule for each in folder.parents if each.is_relative_to(root) for rule in _rules_of(each)]
    # A folder that the user names is wanted, even if its repository ignores it.
    return sorted(_walk(folder, [] if _is_ignored(folder, above) else above, skipped))


def _walk(folder: Path, above: _Rules, skipped: Counter[str]) -> Iterator[Path]:
    rules = _rules_of(folder) + above
    for each in folder.iterdir():
        if each.name.startswith("."):
            continue
        if _is_ignored(each, rules):
            skipped["named in a .gitignore"] += 1
        elif each.is_file():
            yield each
        elif each.is_dir() and not each.is_symlink():
            try:
                yield from _walk(each, rules, skipped)
            except PermissionError:
                skipped["folder that you may not read"] += 1


def _is_ignored(path: Path, rules: _Rules) -> bool:
    ending = "/" * path.is_dir()
    verdicts = (spec.check_file(path.relative_to(base).as_posix() + ending).include for base, spec in rules)
    return next((each for each in verdicts if each is not None), False)


def _rules_of(folder: Path) -> _Rules:
    file = folder / ".gitignore"
    if not (file.is_file() and (content := file.read_bytes())):
        return []
    if (text := decoded(content)) is None:
        raise InputError(f"{file} is not text, so there is no telling what to leave out. Repair or remove it.")
    from pathspec import GitIgnoreSpec

    valid: list[str] = []
    for line in text.splitlines():
        with suppress(ValueError):  # as in git, a malformed pattern matches nothing
            GitIgnoreSpec.from_lines([line])
            valid.append(line)
    return [(folder, GitIgnoreSpec.from_lines(valid))]
