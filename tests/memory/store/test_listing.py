from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from camer.memory import Filters, Memory, Via
from camer.memory.base.git import checkout_of
from camer.memory.settings import MemorySettings


def said(memory, day, speaker="user", text=None):
    text = text or f"Parcel {len(memory) + 1} went out on day {day}."
    return memory.add(text, speaker, at=datetime(2025, 3, day, 12, tzinfo=UTC))[0]


def all_pages(memory, filters):
    ids, place = [], None
    while True:
        page = memory.catalog.page(filters, 2, place)
        ids += [record.id for record in page.records]
        if not (place := page.next):
            return ids


@pytest.mark.contract
def test_pages_hold_each_visible_memory_once_the_latest_said_first(memory):
    work = memory.view("work")
    ids = [said(work if index % 2 else memory, day, text=f"Box {index}.") for index, day in enumerate((5, 1, 5, 5, 3))]
    said(memory.view("home"), 4), said(memory.view(None, "another"), 4)

    assert all_pages(work, Filters()) == [ids[index] for index in (3, 2, 0, 4, 1)]
    assert all_pages(work, Filters(with_unscoped=False)) == [ids[3], ids[1]]
    assert [record.id for record in work.catalog.after(ids[0], 3)] == ids[1:4]
    assert [record.id for record in work.catalog.latest(2)] == ids[3:]
    assert [record.id for record in work.catalog.latest(None)] == ids
    assert memory.catalog.choices().scopes == ["home", "work"]


@pytest.mark.contract
def test_each_filter_narrows_a_page_and_a_list_of_ids_alike(store):
    with Memory.open(store, settings=MemorySettings(migration_step=1, max_activations=1)) as memory:
        first, second = said(memory, 1, text="The boiler needs a new valve."), said(memory, 2, "assistant")
        third = said(memory.through(Via(), checkout_of(Path("/src/shop"))), 3)
        assert memory.recall("Does the boiler need a new valve?").activated == [first]
        for filters, expected in (
            (Filters(since=date(2025, 3, 2)), [third, second]),
            (Filters(until=date(2025, 3, 2)), [second, first]),
            (Filters(speaker="assistant"), [second]),
            (Filters(project="/src/shop"), [third]),
            (Filters(tier="long"), [first]),
            (Filters(tier="short", speaker="user"), [third]),
        ):
            assert all_pages(memory, filters) == expected
            assert memory.catalog.passing(filters, [first, second, third]) == set(expected)
        assert memory.catalog.choices().projects == ["/src/shop"]


def test_the_forecast_is_the_weight_that_a_memory_then_has(memory):
    record = memory.get(said(memory, 1))
    alone, used = memory.catalog.fading(record, 5, used_at=3)
    for _ in range(5):
        memory.recall("Thanks!")
    assert memory.get(record.id).weight == pytest.approx(alone[5])
    assert used[:3] == alone[:3] and used[3] > alone[3]
