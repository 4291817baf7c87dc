"""Formats memories, sessions and usage, for a terminal and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ...memory import Hit, Occasion, Record
from ...memory.base.text import shorten
from ..amounts import against_a_plain_client, against_all_memory, spent
from . import output

if TYPE_CHECKING:
    from ...memory import TitledSession
    from ...memory.base.usage import Usage
    from ...tools import Proposal
    from ..events import Result
    from ..models.budget import Budget

_DAYS_SHOWN = 5
_REASONS = ("id", "lane", "score", "cosine", "gate", "weight", "text")
_REASON_NUMBERS = ("id", "score", "cosine", "gate", "weight")


def when(at: datetime) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M}"


def usage_line(budget: "Budget") -> str:
    """Sum up tokens, cost and both comparisons. Each row fits 80 columns."""
    usage = budget.spent
    counted = f" (billed: {usage.prompt_tokens:,})" if usage.prompt_tokens and not usage.estimated_calls else ""
    rows = [f"sent {usage.sent_tokens:,} tokens{counted} · cost {spent(usage) if usage.calls else '$0.00'}"]
    if usage.full_context_tokens:
        rows.append(against_a_plain_client(usage, budget.plain_usd))
    if usage.windowed_context_tokens > usage.session_context_tokens:  # or else the two are one
        rows.append(against_all_memory(usage))
    return "\n".join(rows)


def usage_json(usage: "Usage") -> dict[str, Any]:
    return vars(usage) | {name: getattr(usage, name) for name in ("sent_tokens", "saved_tokens", "cost_usd")}


def hit_json(hit: Hit) -> dict[str, Any]:
    reasons = asdict(hit)
    return reasons.pop("record") | reasons


def result_json(result: "Result") -> dict[str, Any]:
    return {
        "answer": result.answer,
        "error": None,
        "memories": [hit_json(hit) for hit in result.memories],
        "usage": usage_json(result.usage),
        "refusals": [{"tool": each.tool, "detail": each.detail, "allow": each.grant} for each in result.refusals],
    }


def show_refusals(refusals: Sequence["Proposal"]) -> None:
    for each in refusals:
        remedy = f"--allow {each.grant} would let it run" if each.grant else "it needs your yes at a terminal"
        output.note(f"Refused {each.tool}: {shorten(each.detail, 120)} ({remedy})")


def show_records(records: Sequence[Record], *, pins: bool = False) -> None:
    rows = [(each.id, _days(each), each.speaker, _weight_label(each), _short_text(each)) for each in records]
    empty = "Nothing is pinned." if pins else "No memories yet."
    output.table(("id", "date", "speaker", "weight", "text"), rows, right=("id", "weight"), empty=empty)


def _days(record: Record) -> str:
    """List the days on which a memory was said, the latest first. `memory show` has them all."""
    days = sorted({each.date().isoformat() for each in (record.at, *record.said)}, reverse=True)
    return "\n".join([*days[:_DAYS_SHOWN], *[f"+{len(days) - _DAYS_SHOWN} more"] * (len(days) > _DAYS_SHOWN)])


def _weight_label(record: Record) -> str:
    return "pinned" if record.pinned else f"{'archived ' * record.archived}{record.weight:.2f}"


def _short_text(record: Record, limit: int = 160) -> str:
    successor = _successor(record)
    return shorten(record.text, limit) + (f" (superseded by {successor})" if successor else "")


def _successor(record: Record) -> int | str | None:
    return "a forgotten memory" if record.superseded_by == record.id else record.superseded_by


def show_record(
    record: Record, occasions: Sequence[Occasion], history: Sequence[Record], links: Sequence[tuple[Record, str]]
) -> None:
    shown = {
        "at": when(record.at),
        "said": "\n".join(map(_occasion, occasions)),
        "keywords": ", ".join(record.keywords),
        "weight": f"{record.weight:.3f}",
        "superseded_by": _successor(record),
        "history": "\n".join(f"{each.id}, {each.at.date()}: {_short_text(each, 80)}" for each in history)
        if history[1:]
        else None,
        "links": "\n".join(f"{each.id}, {reason}: {_short_text(each, 80)}" for each, reason in links) or None,
    }
    output.table(
        (), [(name.replace("_", " "), value) for name, value in (asdict(record) | shown).items() if value is not None]
    )


def _occasion(occasion: Occasion) -> str:
    way = " ".join(filter(None, (occasion.via.client, occasion.via.door)))
    reach = {"chats": "chats only", "project": "chats, and coding agents there", "agents": "chats and coding agents"}
    parts = (when(occasion.at), way and f"by {way}", occasion.project and f"in {occasion.project}")
    return f"{' '.join(filter(None, parts))}, for {reach[occasion.via.reach]}"


def show_sessions(sessions: Sequence["TitledSession"], empty: str = "") -> None:
    rows = [
        (each.summary.name, when(each.summary.last_used), each.summary.exchanges, _title_and_match(each))
        for each in sessions
    ]
    output.table(("session", "last used", "exchanges", "title"), rows, right=("exchanges",), empty=empty)


def _title_and_match(session: "TitledSession") -> str:
    match = session.match
    return f"{session.title}\n  {match}" if match and match.removesuffix(".") != session.title else session.title


def show_hits(hits: Sequence[Hit]) -> None:
    rows = [
        (hit.record.id, f"{hit.score:.3f}", _days(hit.record), hit.record.speaker, _short_text(hit.record))
        for hit in hits
    ]
    output.table(("id", "score", "date", "speaker", "text"), rows, right=("id", "score"), empty="Nothing found.")


def show_reasons(used: Sequence[Hit], left_out: Sequence[Hit]) -> None:
    if not used:
        output.say("No memories were used.")
    if rows := _reason_rows(used, left_out):
        output.table(_REASONS, rows, right=_REASON_NUMBERS)


def show_reasons_within(lines: int, used: Sequence[Hit], left_out: Sequence[Hit]) -> None:
    """Show the memories with their reasons if that fits in `lines`, or else one line for each of the first."""
    if len(output.table_lines(_REASONS, _reason_rows(used, left_out), _REASON_NUMBERS)) < lines:
        show_reasons(used, left_out)
        return
    shown = used[: max(lines - 2, 1)]
    if rows := [(*_reason_row(hit, hit.lane)[:-1], _short_text(hit.record)) for hit in shown]:
        print("\n".join(output.table_lines(_REASONS, rows, _REASON_NUMBERS, cut=True)))
    counted = f"{len(shown)} of {len(used)} used" if used else "No memories were used"
    output.say(f"{counted}, {len(left_out)} left out. /why all shows each with its reasons.")


def _reason_rows(used: Sequence[Hit], left_out: Sequence[Hit]) -> list[tuple[object, ...]]:
    return [_reason_row(hit, hit.lane) for hit in used] + [_reason_row(hit, "left out") for hit in left_out]


def _reason_row(hit: Hit, lane: str) -> tuple[object, ...]:
    reasons = ", ".join(f"{words} {value:+.1f}" for words, value in hit.reasons)
    lines = [
        _short_text(hit.record, 120),
        "" if hit.gate is None else f"  shared keywords: {', '.join(hit.shared_keywords) or 'none'}",
        reasons and f"  evidence: {reasons}",
        hit.note and f"  {hit.note}",
    ]
    scores = ["-"] * 3 if hit.gate is None else [f"{hit.score:.3f}", f"{hit.cosine:.2f}", f"{hit.gate:.2f}"]
    return hit.record.id, lane, *scores, f"{hit.record.weight:.2f}", "\n".join(line for line in lines if line)
