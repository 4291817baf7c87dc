"""camer bench ..."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from ....memory import InputError
from ...amounts import dollars
from .. import output
from ..options import Options, command
from . import bench_tables

if TYPE_CHECKING:
    from ....memory import Embedder
    from ...bench.answerer import Answerer
    from ...bench.speed import Figure

app = typer.Typer(help="Reproduce the figures in the docs.", no_args_is_help=True)

# Only -m makes a benchmark call a chat model. One that is merely configured is never called.
_MODEL_FLAGS = ("model", "max_cost", "config", "json")

# The parts of `camer bench speed`.
_USUAL = ("start", "commands", "transcript", "mem0", "recall", "import", "sync", "growth", "serve", "trips")
_SLOW = ("million", "ledger", "embedded")


@app.command()
@command(*_MODEL_FLAGS)
def recall(
    options: Options,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="LoCoMo, LongMemEval, or turns and questions.")],
    methods: Annotated[list[str] | None, Option("--method", help="Only this one. It can be repeated.")] = None,
    ablations: Annotated[bool, Option("--ablations", help="Also run without each signal in turn.")] = False,
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only the first histories of a file.")] = None,
    postgres: Annotated[str | None, Option(metavar="URL", help="A scratch database, in place of SQLite.")] = None,
    cache: Annotated[Path | None, Option(metavar="FILE", help="Keep the embeddings here, for the next run.")] = None,
    among: Annotated[int, Option(min=0, help="Hide each history among this many generated turns.")] = 0,
) -> None:
    """Measure how much labelled evidence is found. Your memory settings apply to adaptive. -m also scores answers."""
    from ....memory import embedder_for
    from ...bench import recall as bench
    from ...bench.datasets import read_histories
    from ...bench.embedding_cache import CachedEmbedder

    chosen = bench.choose_methods(methods or [], ablations, _own_settings(options), postgres)
    counts = {file: sum(1 for _ in read_histories(file, limit)) for file in files}  # a broken file stops it at once
    if empty := next((file for file, count in counts.items() if not count), None):
        raise InputError(f"{empty} has no question with evidence to score.")
    results: dict[str, Any] = {}
    answerer, embedder = _answerer(options), CachedEmbedder(embedder_for(options.settings.memory), cache)
    for file, count in counts.items():
        with output.progress(file.name, count * len(chosen)) as advance:
            results[str(file)] = bench.score_file(file, limit, chosen, embedder, advance, answerer, among)
        if not options.json:
            bench_tables.show_recall(file, results[str(file)])
    options.emit(results, lambda: None)
    _tell_cost(answerer)


@app.command()
@command("config", "json")
def hooks(
    options: Options,
    file: Annotated[Path, Argument(help="Coding sessions, in a format that bench recall reads.")],
    cache: Annotated[Path | None, Option(metavar="FILE", help="Keep the embeddings here, for the next run.")] = None,
) -> None:
    """Replay a file's first history through the hooks, and count the tokens that they add. --json has the briefs."""
    from ....memory import embedder_for
    from ...bench import hooks as bench
    from ...bench.datasets import read_histories
    from ...bench.embedding_cache import CachedEmbedder

    if not (history := next(iter(read_histories(file, 1)), None)):
        raise InputError(f"{file} has no question with evidence to score.")
    embedder = CachedEmbedder(embedder_for(options.settings.memory), cache)
    with output.progress("Turns", len(history.turns)) as advance:
        results = bench.score(history, _own_settings(options), embedder, advance)
    formats = dict.fromkeys(("tokens", "for_a_prompt", "mean_brief", "longest_brief"), ",.0f") | {"found": ".3f"}
    options.emit(results, lambda: bench_tables.show_figures("What the hooks add", {file.name: results}, formats))


@app.command()
@command("config", "json")
def updates(options: Options) -> None:
    """Measure how often a later statement is in the prompt when the earlier one is."""
    from ....memory import embedder_for
    from ...bench import updates as bench

    with output.progress("Turns", None) as advance:
        results = bench.score(_own_settings(options), embedder_for(options.settings.memory), advance)
    counts = ("pairs", "earlier", "both", "brought", "strays")
    rows = [(kind, *(each[count] for count in counts)) for kind, each in results.items()]
    headers = ("kind", "pairs", "earlier in prompt", "later too", "brought along", "strays")
    options.emit(results, lambda: output.table(headers, rows, right=headers[1:]))


@app.command()
@command(*_MODEL_FLAGS)
def retention(
    options: Options,
    names: Annotated[
        list[str] | None, Option("--method", help="Only this one, and no ablations. Can be repeated.")
    ] = None,
    orders: Annotated[int, Option(min=1, help="How many orders of the queries.")] = 5,
    chat_turns: Annotated[int, Option(min=0, help="How long a chat to measure whole prompts on.")] = 1_000,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw weight by topic over time.")] = None,
) -> None:
    """Rerun the paper's experiment and ablations on our reconstruction, beside the baselines."""
    from importlib.util import find_spec

    from ....memory.base.validation import suggest
    from ...bench import retention as bench
    from ...bench.window import chat_savings
    from ...plots import check_plot, write_plot

    maker = "camer bench retention"
    if plot:
        check_plot(plot, maker)
    embedder, answerer = _cached_minilm(), _answerer(options, longest_reply=300)
    with_mem0 = "mem0" in (names or ()) or find_spec("mem0") is not None
    makers = bench.methods(embedder, _cached_default(), answerer, with_mem0=with_mem0)
    for name in (name for name in names or () if name not in makers):
        raise InputError(
            f"'{name}' needs a chat model: give -m."
            if name in bench.SLOW
            else f"Unknown method '{name}'.{suggest(name, makers)}"
        )
    results: dict[str, Any] = {"published": bench.PUBLISHED, "methods": {}}
    traces: dict[str, list[list[float]]] = {}
    with output.progress("Methods", len(names or makers)) as advance:
        for name in names or makers:
            traced = bool(plot) and (bool(names) or name in ("paper", "oblivion"))
            results["methods"][name], traces[name] = bench.over_orders(
                makers[name], 1 if name in bench.SLOW else orders, traced=traced
            )
            advance(1)
    if not names:
        ablations = dict(bench.ablations(embedder))
        results["ablations"] = {
            turns: {name: bench.over_orders(make, orders, turns)[0] for name, make in ablations.items()}
            for turns in (100, 1_000)
        }
    if chat_turns and not names:
        with output.progress("Chat", chat_turns) as advance:
            results["chat"] = chat_savings([*(mark for mark in (10, 100) if mark < chat_turns), chat_turns], advance)
    options.emit(results, lambda: bench_tables.show_retention(results))
    _tell_cost(answerer)
    if plot and (panels := bench.panels({name: trace for name, trace in traces.items() if trace})):
        write_plot(plot, maker, panels)
    elif plot:
        raise InputError("None of these methods has weights to plot.")


@app.command()
@command("config", "json")
def weight(options: Options, trials: Annotated[int, Option(min=1, help="How many histories.")] = 20) -> None:
    """Measure how often the matter that keeps coming up is put first, among a dozen that fit alike."""
    from ...bench import weight as bench

    with output.progress("Histories", trials) as advance:
        results = bench.score(_own_settings(options), _cached_default(), trials, advance)
    formats = {"first": ".2f", "sent": ".2f"}
    options.emit(results, lambda: bench_tables.show_figures("The live matter's place in the prompt", results, formats))


@app.command()
@command("json")
def window(
    options: Options,
    turns: Annotated[int, Option(min=2, help="How long a session. The one without tools is three times that.")] = 100,
) -> None:
    """Measure how much of the conversation in hand is sent, and its cost against a plain client's."""
    from ...bench import window as bench

    with output.progress("Turns", 5 * turns) as advance:
        results = bench.score(turns, 3 * turns, advance)
    formats: dict[str, str] = dict.fromkeys(("in_hand", "repeated", "tokens", "money"), ".3f")
    title = "The last 8,000 tokens that are sent, prompts' repeated start, and tokens and money over a plain client's"
    options.emit(results, lambda: bench_tables.show_figures(title, results, formats))


@app.command()
@command(*_MODEL_FLAGS)
def tasks(
    options: Options,
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only the first scripts.")] = None,
) -> None:
    """Run scripts in which an early fact decides the last step. -m also scores the answers."""
    from ...bench import tasks as bench
    from ...bench.embedding_cache import default_embedder, minilm

    answerer = _answerer(options)
    with output.progress("Scripts", len(bench.scripts()[:limit])) as advance:
        results = bench.score(default_embedder(), minilm(), answerer, limit, advance)
    shares = dict.fromkeys(("key_fact", "relevant_share"), ".2f")
    formats = {"scripts": "d", **shares, "tokens": ".0f", "milliseconds": ".1f", "completed": ".2f"}
    options.emit(results, lambda: bench_tables.show_figures("At the last step of each script", results, formats))
    _tell_cost(answerer)


@app.command()
@command("config", "json")
def tune(
    options: Options,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="In any format that bench recall reads.")],
    limit: Annotated[int | None, Option("--limit", "-n", min=1, help="Only the first histories of a file.")] = None,
    cache: Annotated[Path | None, Option(metavar="FILE", help="Keep the embeddings here, for the next run.")] = None,
) -> None:
    """Fit the chance that a memory helps to your own labelled histories."""
    from ....memory import embedder_for
    from ...bench import tune as bench
    from ...bench.datasets import read_histories
    from ...bench.embedding_cache import CachedEmbedder

    histories = [list(read_histories(file, limit)) for file in files]
    embedder = CachedEmbedder(embedder_for(options.settings.memory), cache)
    with output.progress("Histories", 2 * sum(map(len, histories))) as advance:
        results = bench.tune(histories, _own_settings(options), embedder, advance)
    options.emit(results, lambda: bench_tables.show_tuning(results))


@app.command("train-reader")
@command()
def rebuild_reader(options: Options) -> None:
    """Train the reader on memory/understand/data/sentences.tsv, and replace the weights beside that file."""
    from ...bench.tune import train_reader

    output.note("Training takes about ten minutes.")
    for file in train_reader():
        output.say(f"Wrote {file}")


@app.command()
@command()
def train_decay(options: Options) -> None:
    """Train the learned decay, and print its 81 weights as JSON."""
    from ...bench.decay_training import train

    output.print_json(train(_cached_minilm()))


@app.command()
@command("json")
def speed(
    options: Options,
    names: Annotated[
        list[str] | None,
        Option("--part", help=f"Only this. Usual: {', '.join(_USUAL)}. On request: {', '.join(_SLOW)}."),
    ] = None,
    keep: Annotated[Path | None, Option(metavar="FOLDER", help="Keep the stores here, for the next run.")] = None,
    postgres: Annotated[str | None, Option(metavar="URL", help="A scratch database, for 'serve' and 'trips'.")] = None,
    beside: Annotated[Path | None, Option(metavar="PROGRAM", help="Another camer, to time its commands too.")] = None,
    scale: Annotated[float, Option(min=0.002, max=1, help="Shrink the sizes and the time, for a trial.")] = 1,
) -> None:
    """Measure start-up, recall, import and the proxy, each against a reference in the same run."""
    from ....memory.base.errors import MissingExtra, require
    from ...bench.scratch import scratch_folder
    from ...bench.speed import commands, first_token, load, round_trips, warm

    if unknown := set(names or ()) - {*_USUAL, *_SLOW}:
        raise InputError(f"There is no part '{min(unknown)}'. The parts are: {', '.join((*_USUAL, *_SLOW))}.")
    small, large = round(10_000 * scale), round(100_000 * scale)
    figures: list[Figure] = []
    with scratch_folder() as scratch:
        (folder := keep or scratch).mkdir(parents=True, exist_ok=True)
        parts: dict[str, Callable[[], Iterator[Figure]]] = {
            "start": lambda: commands.cold_starts(folder, small, large),
            "commands": lambda: commands.short_commands(folder, small // 2, beside),
            "transcript": lambda: commands.long_transcript(50_000, round(50_000_000 * scale)),
            "mem0": lambda: require("mem0", "mem0") or warm.against_mem0(folder, small),
            "recall": lambda: warm.recall_at(folder, large, with_targets=True),
            "import": lambda: warm.importing(small // 2),
            "sync": lambda: warm.syncing(folder, small // 10, large),
            "growth": lambda: load.served(folder, small // 10, large),
            "serve": lambda: load.under_load(postgres, 60 * scale),
            "trips": lambda: round_trips.of_hooks(postgres) if postgres else iter(()),
            "million": lambda: chain(
                commands.cold_search(folder, small // 10, 10 * large),
                warm.recall_at(folder, 10 * large, with_targets=False),
            ),
            "ledger": lambda: commands.reports(folder, 10 * large),
            "embedded": first_token.first_token,
        }
        for name in names or _USUAL:
            output.note(f"Measuring: {name}")
            try:
                figures += parts[name]()
            except MissingExtra as error:
                output.note(f"Left out. {error}")
    options.emit(
        [vars(each) | {"ratio": each.ratio, "met": each.met} for each in figures],
        lambda: bench_tables.show_speed(figures),
    )


def _cached_minilm() -> "Embedder":
    from ...bench.embedding_cache import CachedEmbedder, minilm

    return CachedEmbedder(minilm())


def _cached_default() -> "Embedder":
    from ...bench.embedding_cache import CachedEmbedder, default_embedder

    return CachedEmbedder(default_embedder())


def _answerer(options: Options, longest_reply: int = 48) -> "Answerer | None":
    from ...bench.answerer import Answerer

    return Answerer(options.settings, longest_reply, options.open_ledger()) if options.flags["model"] else None


def _tell_cost(answerer: "Answerer | None") -> None:
    if answerer:
        spent = answerer.meter.spent
        output.note(f"{output.count(spent.calls, 'call')} to {answerer.model.name}, cost {dollars(spent.cost_usd)}")


def _own_settings(options: Options) -> dict[str, Any]:
    return {name: getattr(options.settings.memory, name) for name in options.loaded.set_in("memory")}
