from datetime import UTC, date, datetime

import pytest
from hypothesis import given, strategies as st

from camer.memory.base.text import passages
from camer.memory.base.timestamps import parse_timestamp
from camer.memory.base.words import identifiers, terms
from camer.memory.understand.dates import periods
from camer.memory.understand.needle import is_commonplace

WEDNESDAY = date(2025, 1, 15)


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("yesterday", "2025-01-14", "2025-01-14"),
        ("Last March", "2024-03-01", "2024-03-31"),
        ("last January", "2024-01-01", "2024-01-31"),
        ("last week", "2025-01-06", "2025-01-12"),
        ("two months ago", "2024-11-01", "2024-11-30"),
        ("last Wednesday", "2025-01-08", "2025-01-08"),
        ("next Friday", "2025-01-17", "2025-01-17"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-08"),
        ("May 8th 2023", "2023-05-08", "2023-05-08"),
        ("2024-02-29", "2024-02-29", "2024-02-29"),
        ("in 2022", "2022-01-01", "2022-12-31"),
    ],
)
def test_periods(text, first, last):
    assert [tuple(date.fromordinal(day).isoformat() for day in each) for each in periods(text, WEDNESDAY)] == [
        (first, last)
    ]


@pytest.mark.parametrize("text", ["I may go", "the second one", "we march on", "31 February 2024", "port 2024"])
def test_words_that_only_look_like_dates(text):
    assert periods(text, WEDNESDAY) == []


@pytest.mark.parametrize(
    "text",
    [
        "plan 3 may fail",
        "logging in may take a while",
        "the last may not fit",
        "May 2 guests come along?",
        "they march 20 miles a day",
        "step 4 may need a restart",
        "rule 7 mar the view",
    ],
)
def test_a_verb_is_no_month(text):
    assert periods(text, WEDNESDAY) == []


@pytest.mark.parametrize(
    "text",
    [
        "on 3 may everyone left",
        "the 3 May deadline",
        "in may we moved",
        "my trip in may",
        "may 3rd",
        "in march prices rose",
    ],
)
def test_the_month_is_still_one(text):
    assert periods(text, WEDNESDAY)


@given(st.lists(st.sampled_from(["last", "999", "years", "ago", "feb", "30", "in", "2024", "-", "next"])), st.dates())
def test_any_period_runs_forwards(parts, today):
    assert all(each.first <= each.last for each in periods(" ".join(parts), today))


@given(st.text(st.sampled_from("ab .\n#é花🎉"), max_size=400), st.integers(4, 80))
def test_passages_lose_nothing_and_keep_to_their_size(text, size):
    split = passages(text, size)
    assert "".join("".join(split).split()) == "".join(text.split())
    assert all(0 < len(each.encode()) <= size for each in split)


@pytest.mark.parametrize(
    ("text", "query"),
    [("see src/app.py", "app.py"), ("Café Müller", "cafe muller"), ("東京に住んでいる", "東京"), ("C++ rocks", "c++")],
)
def test_a_text_holds_the_terms_of_its_query(text, query):
    expected = {
        "app.py": {"app.py", "app", "py"},
        "cafe muller": {"cafe", "muller"},
        "東京": {"東京", "東", "京"},
        "c++": {"c++"},
    }
    assert set(terms(query)) & set(terms(text)) == expected[query]
    assert set(terms(query)).isdisjoint(terms("see src/apple.js, Cafeteria Miller, 大阪に住んでいる, C rocks"))


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Ich habe die alten Häuser gesehen", "wo ist das Haus"),
        ("ta nowa droga to most na rzece", "most"),
        ("le bracelet est en or", "c'est en or"),
        ("мы жили в больших домах", "дом"),
        ("땅콩을 못 먹어요", "땅콩"),
        ("ฉันแพ้ถั่วลิสง", "ถั่วลิสง"),
        ("call parseHTTPHeader first", "header"),
    ],
)
def test_a_word_is_found_in_its_own_language_and_inside_a_name(text, query):
    assert set(terms(query)) & set(terms(text))


def test_an_english_stem_does_not_join_two_words_of_another_language():
    assert "mai" not in terms("je ne suis pas là mais il est dans le train")


def test_identifiers_are_what_looks_like_code():
    text = "Well-known e.g. Smith saw ENOENT in lib/io/read_all.py:12 at 10am, in loadConfig and 4be19c07d2."
    assert identifiers(text) == [
        "enoent",
        "lib/io/read_all.py:12",
        "read_all.py",
        "loadconfig",
        "4be19c07d2",
        "4be19c0",
    ]


@pytest.mark.parametrize("text", ["Hi, I'm Ana.", "Thanks, use port 80.", "I am happy today", "No dairy", "Good dog"])
def test_a_greeting_with_news_in_it_is_not_small_talk(text):
    assert not is_commonplace(text)


@pytest.mark.parametrize(
    "written", ["2025-03-14T09:30Z", "14 March 2025 09:30 UTC", "3/14/2025 9:30 AM +0000", 1741944600, "1741944600000"]
)
def test_spellings_of_one_moment(written):
    assert parse_timestamp(written) == datetime(2025, 3, 14, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("written", "reason"), [("01/02/2025", "day or the month"), ("March", "not a date"), ("", "not")]
)
def test_an_unclear_date_is_refused(written, reason):
    with pytest.raises(ValueError, match=reason):
        parse_timestamp(written)
