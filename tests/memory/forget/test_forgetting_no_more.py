import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st
from provider import call
from serving import served

from camer.memory import Memory
from camer.memory.understand.needle import Needle


def texts(camer, *flags):
    return [each["text"] for each in camer("memory", "list", "--json", *flags).json]


def turns(camer, session, *flags):
    return [turn["text"] for turn in camer("sessions", "show", session, "--json", *flags).json["turns"]]


def on_disk(store):
    return b"".join(file.read_bytes() for file in store.parent.glob("memory.db*") if file.is_file()).lower()


@pytest.mark.parametrize(
    ("needle", "text", "anywhere", "as_a_word"),
    [
        ("Citi", "I bank with CITI.", True, True),
        ("Citi", "The city is loud.", False, False),
        ("Citi", "I am a citizen.", True, False),
        ("jose", "Ask José.", True, True),
        ("4111111111111111", "Card 4111 1111-1111\u00a01111.", True, True),
        ("4111 1111", "Card 41111111.", True, True),
        ("12", "Room 1, then 2.", False, False),
        ("C++", "I write c++ daily.", True, True),
        ('say "hi"', json.dumps({"text": 'x\nsay "hi"'}), True, True),
    ],
)
def test_the_text_itself_is_matched(needle, text, anywhere, as_a_word):
    assert (Needle(needle).is_in(text), Needle(needle, whole_words=True).is_in(text)) == (anywhere, as_a_word)


@pytest.mark.contract
def test_the_preview_marks_longer_words_and_word_leaves_them_out(camer):
    said = ["I bank with Citi.", "The city is loud at night.", "I became a citizen in May."]
    for text in said:
        camer("memory", "add", text)
    assert "3 (inside 'citizen')" in camer("memory", "forget", "--containing", "citi", code=2).err
    camer("memory", "forget", "--containing", "citi", "--word", "-y")
    assert texts(camer) == said[1:]


@pytest.mark.contract
def test_a_match_in_a_path_is_a_choice_of_its_own(camer, provider):
    Path("martin").mkdir()
    Path("martin/martin-tea.md").write_text("Oolong wants cooler water.")
    camer("memory", "import", "martin")
    provider.script(call("read_file", path="martin/martin-tea.md"), "Read it.")
    camer("ask", "What does my note say?", "--session", "s")
    camer("memory", "add", "Martin owes me lunch.")
    assert "1 more have it only in their source's path" in camer("memory", "forget", "--containing", "Martin", "-y").err
    assert (texts(camer)[0], len(turns(camer, "s")), len(turns(camer, "martin-tea.md"))) == (
        "Oolong wants cooler water.",
        3,
        1,
    )
    camer("memory", "forget", "--containing", "Martin", "--paths", "-y")
    assert (texts(camer), camer("sessions", "--json").json) == ([], [])


@pytest.mark.contract
@pytest.mark.parametrize("how", [(2,), ("--containing", "filed under")])
def test_a_stock_reply_is_blanked_and_its_exchanges_stay(camer, provider, how):
    facts = ["I keep bees.", "I row on Sundays.", "My van is green."]
    provider.otherwise = "That is filed under miscellany."
    for fact in facts:
        camer("ask", fact, "--session", "s")
    camer("memory", "forget", *how, "-y")
    assert (texts(camer), turns(camer, "s")) == (facts, [text for fact in facts for text in (fact, "[forgotten]")])


@pytest.fixture
def echoed(camer, provider):
    camer("memory", "add", "My tortoise is called Wendell.")
    provider.script("Wendell would like dandelions.")
    camer("ask", "I have a balcony. What could I grow?", "--session", "s")


@pytest.mark.parametrize("taken", [False, True])
@pytest.mark.parametrize("door", ["command", "chat", "python", "http"])
def test_every_door_reports_the_echoes_and_can_take_them(camer, store, echoed, door, taken):
    flags = ["--echoes"] * taken
    if door == "command":
        report = camer("memory", "forget", 1, "-y", *flags).err
    elif door == "chat":
        report = camer("chat", stdin=" ".join(["/forget 1", *flags])).err
    elif door == "python":
        with Memory.open(store) as memory:
            report = str(memory.echoes(1))
            memory.forget(1, echoes=taken)
    else:
        with served() as proxy:
            report = proxy.http.delete("/memories/1", params={"echoes": taken}).text
    assert "dandelions" in report
    assert turns(camer, "s") == [
        "I have a balcony. What could I grow?",
        "[forgotten]" if taken else "Wendell would like dandelions.",
    ]
    assert any("Wendell" in text for text in texts(camer)) != taken


@pytest.mark.parametrize("how", [("--session", "divorce-lawyer"), ("--all",)])
def test_a_sessions_name_goes_with_it(camer, provider, store, how):
    for session in ("divorce-lawyer", "other"):
        camer("ask", "I keep bees.", "--session", session)
    camer("memory", "forget", *how, "-y")
    assert (b"divorce" in on_disk(store), camer("cost", "--json").json["calls"]) == (False, 2)


@pytest.mark.contract
def test_one_name_in_two_scopes_is_two_sessions(camer, provider):
    camer("ask", "I keep bees.", "--session", "daily")
    for scope in ("shop", "farm"):
        camer("ask", f"The {scope} opens at nine.", "--session", "daily", "--scope", scope)
    assert turns(camer, "daily", "--scope", "shop") == ["The shop opens at nine.", "Noted."]
    camer("memory", "forget", "--session", "daily", "-y")
    assert "farm, shop" in camer("memory", "forget", "--session", "daily", "-y", code=2).err
    assert texts(camer, "--scope", "shop") == ["The shop opens at nine."]


NAMES = ["Zorblax", "Quenneville", "Ítaca", "7734 9921", "Wrzesniak"]


@settings(max_examples=12)
@given(
    st.lists(st.sets(st.sampled_from(NAMES), min_size=1, max_size=2), min_size=2, max_size=8), st.sampled_from(NAMES)
)
def test_what_was_named_is_in_no_byte_and_the_rest_survives(groups, named):
    said = [f"I wrote down {' and '.join(sorted(group))} today." for group in groups]
    with tempfile.TemporaryDirectory() as folder, Memory.open(store := Path(folder, "memory.db")) as memory:
        for text in said:
            exchange, _ = memory.transcript.begin("s", "chat", text, [])
            memory.transcript.close(exchange, "answered", "That goes in the book.", 10)
            memory.transcript.add_typed_line(text)
            memory.remember_pending()
        memory.forgetting.carry_out(memory.forgetting.containing(named.upper().replace(" ", "")))
        kept = [text for text in said if named not in text]
        assert {record.text for record in memory if record.speaker == "user"} == set(kept)
        assert [
            each.turns[0].text for each in memory.transcript.of_session("s") if each.turns[0].text != "[forgotten]"
        ] == kept
        assert not any(piece.lower().encode() in on_disk(store) for piece in named.split())
