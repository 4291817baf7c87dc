"""camer bench ..."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ...memory import InputError
from . import output
from .options import Options, command

app = typer.Typer(help="Reproduce the figures in the docs.", no_args_is_help=True)


@app.command()
@command("config", "json")
def recall(
    options: Options,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="LoCoMo, LongMemEval, or turns and questions.")],
    methods: Annotated[list[str] | None, Option("--method", help="Only this one. It can be repeated.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Also run without each signal in turn.")] = False,
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only the first histories of a file.")] = None,
) -> None:
    """Measure how much labelled evidence is found. Your memory settings apply to adaptive."""
    from ..bench import recall as bench

    chosen = bench.choose_methods(methods or [], ablations, _own_settings(options))
    counts = {file: bench.count_histories(file, limit) for file in files}  # a broken file stops it at once
    if empty := next((file for file, count in counts.items() if not count), None):
        raise InputError(f"{empty} has no question with evidence to score.")
    results: dict[str, Any] = {}
    for file, count in counts.items():
        with output.progress(file.name, count * len(chosen)) as advance:
            results[str(file)] = bench.score_file(file, limit, chosen, options.settings.memory, advance)
        if not options.json:
            _show_recall(file, results[str(file)])
    options.emit(results, lambda: None)


@app.command()
@command("config", "json")
def updates(options: Options) -> None:
    """Measure how often a later statement is in the prompt when the earlier one is."""
    from ...memory.embedding import embedder_for
    from ..bench import updates as bench

    with output.progress("Turns", None) as advance:
        results = bench.score(_own_settings(options), embedder_for(options.settings.memory), advance)
    rows = [(kind, each["pairs"], each["earlier"], each["both"]) for kind, each in results.items()]
    headers = ("kind", "pairs", "earlier in prompt", "later too")
    options.emit(results, lambda: output.table(headers, rows, right=headers[1:]))


def _own_settings(options: Options) -> dict[str, Any]:
    return {name: getattr(options.settings.memory, name) for name in options.loaded.set_in("memory")}


def _show_recall(file: Path, results: dict[str, Any]) -> None:
    def row(method: str, kind: str, means: dict[str, Any]) -> tuple[object, ...]:
        shares = (
            "{:.3f} ({:.2f}-{:.2f})".format(means[name], *means[f"{name}_interval"]) for name in ("search", "in_prompt")
        )
        long_term = f"{means['long_term_share']:.3f}" if "long_term_share" in means else ""
        return method, kind, means["questions"], *shares, f"{means['tokens']:.0f}", long_term

    rows = [row(method, "all", means) for method, means in results.items()]
    kinds = next(iter(results.values()))["kinds"]
    for kind in kinds if len(kinds) > 1 else ():
        rows += [row(method, kind, means["kinds"][kind]) for method, means in results.items()]
    output.say(f"{file}: share of the evidence in the first 10 memories (95% interval)")
    headers = ("method", "kind", "questions", "search", "in prompt", "tokens", "long-term")
    output.table(headers, rows, right=headers[2:])
    output.say()
