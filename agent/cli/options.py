"""The flags that commands share, and the one place where errors become messages and exit codes."""

import functools
import inspect
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Option

from ...memory import CamerError, InputError
from ..errors import LimitReached
from . import output

if TYPE_CHECKING:
    from ...memory import Ledger, Memory, Mode
    from ..settings.fields import Settings
    from ..settings.loading import Config

_FLAGS: dict[str, Any] = {
    "model": Annotated[str | None, Option("--model", "-m", help="As provider/model, or 'embedded'.")],
    "system": Annotated[str | None, Option(help="More instructions for the model.")],
    "reasoning_effort": Annotated[
        str | None, Option(metavar="LEVEL", help="How hard to think: none, minimal, low, medium, high, xhigh or max.")
    ],
    "session": Annotated[str | None, Option(help="Start or continue the session of this name.")],
    "max_steps": Annotated[int | None, Option(help="Most model calls for one message.")],
    "max_cost": Annotated[float | None, Option(help="Most dollars that this command may spend.")],
    "allow": Annotated[list[str] | None, Option(metavar="TOOL", help="Let it run without asking. Can be repeated.")],
    "yes": Annotated[bool, Option("--yes", "-y", help="Ask for no approval.")],
    "no_save": Annotated[bool, Option("--no-save", help="Recall, but store no text.")],
    "no_memory": Annotated[bool, Option("--no-memory", help="Read no memories, and store no text.")],
    "user": Annotated[str | None, Option(help="Whose memory to use.")],
    "scope": Annotated[str | None, Option(help="A project with memories of its own.")],
    "store": Annotated[str | None, Option(metavar="FILE|URL", help="The store to use.")],
    "config": Annotated[Path | None, Option(metavar="FILE", help="Read settings from this file.")],
    "json": Annotated[bool, Option("--json", help="Print the result as JSON.")],
}
STORE_FLAGS = ("user", "scope", "store", "config", "json")
AGENT_FLAGS = tuple(_FLAGS)


class Failed(Exception):
    """Ends a command with an exit code, when it has already said what went wrong."""

    def __init__(self, code: int = 1) -> None:
        self.code = code


@dataclass
class Options:
    """The shared flags that a command was given, and the settings and store that follow from them."""

    json: bool = False
    session: str | None = None
    no_save: bool = False
    no_memory: bool = False
    yes: bool = False
    allow: list[str] | None = None
    config: Path | None = None
    flags: dict[str, Any] = field(default_factory=dict[str, Any])
    """Those that are settings."""
    on_failure: Callable[[], dict[str, Any]] = dict
    """What the JSON holds beside `error`."""
    held: ExitStack = field(default_factory=ExitStack)
    """What stays open until the command ends."""

    @functools.cached_property
    def loaded(self) -> "Config":
        config = self.load()
        for warning in config.warnings:
            output.note(warning)
        return config

    def load(self, **more: Any) -> "Config":
        from ..settings.loading import load_config

        return load_config(self.config, self.flags | more)

    @property
    def settings(self) -> "Settings":
        return self.loaded.settings

    @property
    def mode(self) -> "Mode":
        return "no-memory" if self.no_memory else "no-save" if self.no_save else "save"

    def open_store(self) -> "Memory":
        """Open the memory for work that needs no embedding model."""
        return self.settings.open_memory(embeds=False)

    def open_ledger(self) -> "Ledger | None":
        """Open the user's ledger, for work whose memories are thrown away. With no budget to keep, it may be None."""
        from ...memory import StoreError, Via
        from ...memory.base.git import checkout_of

        settings = self.load().settings
        try:
            memory = self.held.enter_context(settings.open_memory(embeds=False))
            ledger = memory.through(Via("run"), checkout_of(Path()), "no-save").ledger
            with ledger.writing():  # a read-only store fails here, before anything is spent
                return ledger
        except StoreError as error:
            if settings.monthly_budget is not None:
                raise CamerError(f"monthly_budget cannot be kept without your store. {error}") from error
            output.note(f"These calls will be missing from camer cost. {error}")
            return None

    def emit(self, data: object, show: Callable[[], None]) -> None:
        """Print `data` if --json was given, or else call `show`."""
        if self.json:
            output.print_json(data)
        else:
            show()


def command(*flags: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these shared flags. It receives them as its first argument, an `Options`."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(function)
        def run(context: typer.Context, **values: Any) -> None:
            if context.invoked_subcommand:  # a group's default action gives way
                return
            inherited = context.parent.params if context.parent else {}
            given = {name: values.pop(name) for name in flags}
            given |= {name: inherited[name] for name in flags if inherited.get(name) and not given[name]}
            own = {name: given.pop(name) for name in flags if name in Options.__dataclass_fields__}
            options = Options(**own, flags=given)
            options.config = options.config and Path(options.config)
            with _reported(options), options.held:
                _refuse_urls_as_files([*values.values(), options.config])
                function(options, **values)

        own_parameters = list(inspect.signature(function).parameters.values())[1:]
        parameters = [
            inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context),
            *own_parameters,
            *map(_shared_parameter, flags),
        ]
        run.__signature__ = inspect.Signature(parameters)  # pyright: ignore[reportAttributeAccessIssue]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _refuse_urls_as_files(arguments: Iterable[object]) -> None:
    """Refuse a database's URL given as a path. Its password would show in an error or in a new folder's name."""
    for argument in arguments:
        if isinstance(argument, list):
            _refuse_urls_as_files(cast(list[object], argument))
        elif isinstance(argument, Path) and argument.parts[:1] in (("postgresql:",), ("postgres:",)):
            raise InputError("A database's URL was given in place of a file. Name the database with --store.")


def _shared_parameter(name: str) -> inspect.Parameter:
    default = False if _FLAGS[name].__origin__ is bool else None
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=_FLAGS[name])


def exit_code(error: BaseException) -> int:
    if isinstance(error, KeyboardInterrupt):
        return 130
    return 3 if isinstance(error, LimitReached) else 2 if isinstance(error, InputError) else 1


@contextmanager
def _reported(options: Options) -> Generator[None]:
    """Turn an expected error into a message and an exit code."""
    try:
        yield
    except Failed as failure:
        raise typer.Exit(failure.code) from None
    except BrokenPipeError:
        raise typer.Exit(1) from None
    except (CamerError, OSError, KeyboardInterrupt) as error:
        message = "Interrupted." if isinstance(error, KeyboardInterrupt) else str(error)
        output.error(message)
        if options.json:
            output.print_json(options.on_failure() | {"error": message})
        raise typer.Exit(exit_code(error)) from None
