"""`camer cost` over a long ledger."""

import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from ....memory.store import Store
from ....memory.usage import Account, Rates, Usage
from ..scratch import scratch_folder
from . import Figure, in_turn
from .instant_model import CAMER

_YEAR = 365 * 86_400
_CALLS_OF_A_SESSION = 20
_MODELS = {"small": Rates(0.15, 0.075, 0.6), "large": Rates(2.5, 1.25, 10), "local": None}
_GROUPINGS = ("day", "model", "session")


def reports(folder: Path, calls: int) -> Iterator[Figure]:
    def report(store: Path, by: str) -> None:
        command = [*CAMER, "cost", "--by", by, "--store", str(store)]
        subprocess.run(command, check=True, capture_output=True)

    long = ledger_of(folder, calls)
    with scratch_folder() as work:
        short = ledger_of(work, 10)
        for by in _GROUPINGS:
            ours, least = in_turn([lambda _, store=store, by=by: report(store, by) for store in (long, short)], 3)
            yield Figure(f"cost --by {by}, {calls:,} calls", median(ours), "ms", "10 calls", median(least))


def ledger_of(folder: Path, calls: int) -> Path:
    """A year of calls, in three scopes and to three models. One that an earlier run left is used again."""
    path, draft = folder / f"ledger-{calls}.db", folder / ".camer-bench-draft.db"
    if path.exists():
        return path
    draft.unlink(missing_ok=True)
    chance, now = random.Random(0), time.time()
    with Store.open(draft) as store, store.database.write():
        ledgers = [store.view(scope).ledger for scope in (None, "work", "home")]
        for first in range(0, calls, _CALLS_OF_A_SESSION):
            ledger, (model, rates) = chance.choice(ledgers), chance.choice(list(_MODELS.items()))
            for call in range(first, min(first + _CALLS_OF_A_SESSION, calls)):
                usage = _usage(chance, rates, history=140 * (call - first))
                at = now - _YEAR * (1 - call / calls)
                ledger.record(Account(f"chat-{first}"), model, "complete", usage, rates, at)
    return draft.rename(path)


def _usage(chance: random.Random, rates: Rates | None, history: int) -> Usage:
    fixed, recalled, reply = 1_000, chance.randrange(1_500), chance.randrange(400)
    return Usage(
        unpriced_calls=int(rates is None),
        priced_usd=rates.cost(fixed + recalled, 0, reply) if rates else Usage().priced_usd,
        prompt_tokens=fixed + recalled,
        completion_tokens=reply,
        instruction_tokens=fixed,
        memory_tokens=recalled,
        full_context_tokens=50_000 + history,
        windowed_context_tokens=32_000,
        session_context_tokens=fixed + history,
    )
