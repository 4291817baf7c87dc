"""The format of a script, and the checks that it must pass before any of it runs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from ...memory import InputError
from ...memory.base.text import clean
from ...memory.base.validation import CommaSeparated, Location, Strict, suggest, validate
from ..settings.yaml_file import YamlFile, read_yaml

_NAME = r"[^\W\d][\w-]*"
_VARIABLE = re.compile(rf"\{{\{{\s*({_NAME})\s*\}}\}}")


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, StringConstraints(pattern=r"\S")]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed)]
VariableName = Annotated[str, StringConstraints(pattern=f"^{_NAME}$")]


class Expectations(Strict):
    recalled: Texts = ()
    not_recalled: Texts = ()
    answer_contains: Texts = ()
    file_contains: dict[str, Texts] = Field(default_factory=dict[str, Texts])


class ScriptStep(Strict):
    say: Text | None = None
    task: Text | None = None
    allow: Annotated[tuple[str, ...], CommaSeparated] = ()
    save_as: VariableName | None = None
    expect: Expectations = Field(default_factory=Expectations)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if bool(self.say) == bool(self.task):
            raise ValueError("a step needs either 'say' or 'task'")
        return self

    @property
    def text(self) -> str:
        return self.say or self.task or ""

    def templates(self) -> Iterator[tuple[Location, str]]:
        yield ("say" if self.say else "task",), self.text
        for name in ("recalled", "not_recalled", "answer_contains"):
            yield from ((("expect", name), text) for text in getattr(self.expect, name))
        for file, texts in self.expect.file_contains.items():
            yield from ((("expect", "file_contains", file), text) for text in (file, *texts))


class ScriptSession(Strict):
    name: Text | None = None
    steps: Annotated[tuple[ScriptStep, ...], Field(min_length=1)]


class _Content(Strict):
    name: Text | None = None
    vars: dict[VariableName, str | None] | None = None
    sessions: Annotated[tuple[ScriptSession, ...], Field(min_length=1)]


@dataclass(frozen=True)
class PlacedStep:
    """A step with its session, its number there, and its place in the file."""

    session: str
    number: int
    step: ScriptStep
    location: Location


@dataclass(frozen=True)
class Script:
    name: str
    defaults: Mapping[str, str | None]
    steps: Sequence[PlacedStep]
    file: YamlFile

    def only(self, session: str | None) -> list[PlacedStep]:
        names = dict.fromkeys(each.session for each in self.steps)
        if session is not None and session not in names:
            raise InputError(f"{self.file.path} has no session '{session}'. It has: {', '.join(names)}.")
        return [each for each in self.steps if session in (None, each.session)]

    def variables(self, saved: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
        """Return the variables' values: from --var, or else as an earlier run saved them, or else the default."""
        used = {name for each in self.steps for _, text in each.step.templates() for name in _VARIABLE.findall(text)}
        for name in given.keys() - used - self.defaults.keys():
            raise InputError(f"{self.file.path} uses no variable '{name}'.{suggest(name, used)}")
        return {name: value for name, value in self.defaults.items() if value is not None} | {**saved, **given}

    def check(
        self,
        steps: Sequence[PlacedStep],
        variables: Mapping[str, str],
        check_tools: Callable[[Sequence[str], str], None],
    ) -> None:
        known = set(variables)
        for each in steps:
            check_tools(each.step.allow, self.file.place((*each.location, "allow")))
            for location, text in each.step.templates():
                for name in (name for name in _VARIABLE.findall(text) if name not in known):
                    raise InputError(f"{self.file.place((*each.location, *location))}: {self._missing(name, known)}")
            known.add(each.step.save_as or "")

    def _missing(self, name: str, known: set[str]) -> str:
        if saver := next((each for each in self.steps if each.step.save_as == name), None):
            return f"'{name}' has no value until session '{saver.session}' has saved it. Or give it with --var."
        return f"the variable '{name}' has no value.{suggest(name, known)} Set it under 'vars', or with --var."


def read_script(path: Path) -> Script:
    file = read_yaml(path)
    content = validate(_Content, file.data, file.place, "key")
    steps: list[PlacedStep] = []
    for index, session in enumerate(content.sessions):
        name = clean(session.name or f"session {index + 1}")
        if any(each.session == name for each in steps):
            raise InputError(f"{file.place(('sessions', index, 'name'))}: two sessions are called '{name}'.")
        steps += [
            PlacedStep(name, number + 1, step, ("sessions", index, "steps", number))
            for number, step in enumerate(session.steps)
        ]
    return Script(clean(content.name or path.stem), content.vars or {}, steps, file)


def fill(template: str, variables: Mapping[str, str]) -> str:
    """Replace each {{name}} with its value. It takes one pass, so braces in a value stay text."""
    return _VARIABLE.sub(lambda match: variables[match[1]], template)
