"""The benchmarks' tables."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .. import output

if TYPE_CHECKING:
    from ...bench.speed import Figure


def show_recall(file: Path, results: dict[str, Any]) -> None:
    more = {"tokens": ".0f", "all_sessions": ".3f", "impersonal": ".1f", "long_term_share": ".3f", "answer_f1": ".3f"}
    more |= {"steering_tokens": ".0f", "prompts_tokens": ".0f"}
    more = {name: form for name, form in more.items() if any(name in means for means in results.values())}

    def row(method: str, kind: str, means: dict[str, Any]) -> tuple[object, ...]:
        shares = (
            "{:.3f} ({:.2f}-{:.2f})".format(means[name], *means[f"{name}_interval"]) if name in means else ""
            for name in ("search", "in_prompt")
        )
        figures = (format(means[name], form) if name in means else "" for name, form in more.items())
        return method, kind, means["questions"], *shares, *figures

    rows = [row(method, "all", means) for method, means in results.items()]
    rows += [
        row(method, "kept aside", means["kept_aside"]) for method, means in results.items() if "kept_aside" in means
    ]
    kinds = next(iter(results.values()))["kinds"]
    for kind in kinds if len(kinds) > 1 else ():
        rows += [row(method, kind, means["kinds"][kind]) for method, means in results.items()]
    output.say(f"{file}: share of the evidence in the first 10 found, and in the prompt (95% interval)")
    headers = ["method", "kind", "questions", "search", "in prompt", *(name.replace("_", " ") for name in more)]
    output.table(headers, rows, right=headers[2:])
    output.say()


def show_figures(title: str, results: Mapping[Any, Mapping[str, Any]], formats: Mapping[str, str]) -> None:
    """Print a table with one row for each result. A figure that has a spread is shown with it."""

    def cell(value: Any, form: str) -> str:
        if isinstance(value, dict):
            mean, spread = format(value["mean"], form), format(value["sd"], form)  # pyright: ignore[reportUnknownArgumentType]
            return f"{mean} ±{spread}" if spread.strip("0.%") else mean
        return "-" if value is None else format(value, form)

    shown = [name for name in formats if any(each.get(name) is not None for each in results.values())]
    headers = [name.replace("_", " ") for name in shown]
    output.say(title)
    rows = [(key, *(cell(each.get(name), formats[name]) for name in shown)) for key, each in results.items()]
    output.table(("", *headers), rows, right=headers)
    output.say()


def show_retention(results: dict[str, Any]) -> None:
    formats = dict.fromkeys(("gap", "control", "false_activations", "precision", "found"), ".3f")
    title = "Our model-written, model-labelled reconstruction of CAMeR-Bench: mean ± sd over query orders"
    show_figures(title, results["methods"], formats | {"tokens": ",.0f", "saving": ".1%"})
    published = (
        "Published: gap {gap} ({gap_cosine_only} by cosine), {tokens:,} of {full_tokens:,} tokens, {saving:.1%}\n"
    )
    output.say(published.format_map(results["published"]))
    for turns, ablations in results.get("ablations", {}).items():
        show_figures(
            f"Ablations of paper (gate, decay, migration) at {turns} turns", ablations, formats | {"long_term": ".1f"}
        )
    if chat := results.get("chat"):
        shares = dict.fromkeys(("saving", "cumulative_saving", "against_the_session"), ".1%")
        by_turns = {f"{each['turns']:,} turns": each for each in chat}
        title = "The default chat's whole prompts against the full history"
        show_figures(title, by_turns, {"sent": ",.0f", "full": ",.0f"} | shares)


def show_tuning(results: dict[str, Any]) -> None:
    parts = {"fitted": results["searched"], "kept aside": results["kept_aside"]}
    show_figures("Share of the evidence in the prompt", parts, {"questions": "d", "current": ".3f", "tuned": ".3f"})
    low, high = results["gain_interval"]
    no_gain = "That is no clear gain, so your settings may as well stay. The best found:"
    verdict = "Paste this into your config:" if low > 0 else no_gain
    output.say(f"On the part kept aside the gain is {low:+.3f} to {high:+.3f} (95%). {verdict}\n\nmemory:")
    output.say("  relevance:")
    for name, value in results["settings"]["relevance"].items():
        output.say(f"    {name}: {value}")


def show_speed(figures: list["Figure"]) -> None:
    def amount(value: float | None, unit: str) -> str:
        return "" if value is None else f"{value:,.{0 if value >= 100 or not unit else 1}f} {unit}".strip()

    rows = [
        (
            each.measure,
            amount(each.value, each.unit),
            "" if each.ratio is None else f"{each.ratio:.2f}",
            "" if each.target is None else f"{'met' if each.met else 'MISSED'}: ≤ {each.target:,g}",
            each.against and f"{each.against}, {amount(each.reference, each.unit)}",
        )
        for each in figures
    ]
    output.table(("measure", "camer", "ratio", "target", "against"), rows, right=("camer", "ratio"))
