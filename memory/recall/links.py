"""Links by shared keywords and by task. They follow from what is stored, so none can go stale."""

from ..core import Core
from ..records import Record
from ..understand.words import terms

_CANDIDATES = 12
# One shared keyword links two memories only if hardly any other has the word.
_RARE = 3


def linked(core: Core, record: Record) -> list[tuple[Record, str]]:
    """Each with what links it, the closest first."""
    store = core.store
    found: dict[int, str] = {}
    for row in store.memories.rows([record.id]).rows:
        if row.place:
            found |= dict.fromkeys(reversed(store.memories.at_place(row.place, _CANDIDATES)), "the same task")
    wanted = {keyword: whole[0] for keyword in record.keywords if (whole := terms(keyword))}
    counts = store.lexicon.frequencies(list(wanted.values()))
    matching = store.lexicon.matching({term: 1 / count for term, count in counts.items() if count > 1}, _CANDIDATES)
    keywords = {row.id: row.keywords.split() for row in store.memories.rows(matching).rows}
    for memory in matching:
        shared = [keyword for keyword in wanted if keyword in keywords.get(memory, ())]
        if len(shared) > 1 or any(counts[wanted[keyword]] <= _RARE for keyword in shared):
            found.setdefault(memory, f"keywords: {', '.join(shared)}")
    found.pop(record.id, None)
    records = {each.id: each for each in store.memories.records(found)}
    return [(records[memory], reason) for memory, reason in found.items() if memory in records]
