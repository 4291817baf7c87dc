import json
from pathlib import Path

import pytest

from camer.memory import Memory

pytestmark = pytest.mark.also_warm

DOG = "My dog is called Biscuit."


def test_pins_are_standing_instructions_and_other_memories_are_not(camer, provider):
    camer("memory", "add", DOG)
    (pinned,) = camer("memory", "pin", "Answer in British English.", "--json").json["pinned"]
    camer("ask", "What is my dog called?")
    system = provider.requests[-1]["messages"][0]["content"]
    assert "British English" in system
    assert "Biscuit" not in system
    assert [each["id"] for each in camer("memory", "list", "--pinned", "--json").json] == [pinned]
    camer("chat", stdin=f"/unpin {pinned}\nExplain tidal power.\n")
    assert "British" not in provider.prompt()


def test_a_pin_that_does_not_fit_is_refused_and_not_stored(camer, configure):
    configure(memory={"pinned_tokens": 3})
    assert "pinned lane is full" in camer("memory", "pin", "Answer in British English, always.", code=1).err
    assert camer("memory", "list", "--json").json == []


def test_explain_and_why_show_the_reasons_and_what_was_left_out(camer, provider):
    for text in (DOG, "A boiler heats water with gas."):
        camer("memory", "add", text)
    used, left_out = camer("memory", "search", "What is my dog called?", "--explain", "--json").json
    assert (used["lane"], used["in_prompt"], used["gate"] > 0.25) == ("weighted", True, True)
    assert "dog" in used["shared_keywords"]
    assert (left_out["in_prompt"], left_out["note"]) == (False, "about something else")
    shown = camer("chat", stdin="What is my dog called?\n/why\n").out
    assert all(part in shown for part in ("standing", "shared keywords: dog", "evidence: ", "left out", "boiler"))


def test_a_folder_chooses_the_scope_unless_a_flag_does(camer, configure, monkeypatch):
    inner = Path("shop/admin/src").absolute()
    inner.mkdir(parents=True)
    configure(scope="home", scopes={str(inner.parents[1]): "shop", str(inner.parent): "admin"})
    camer("memory", "add", "Said outside.")
    monkeypatch.chdir(inner)
    camer("memory", "add", "Said in the admin folder.")
    assert [each["scope"] for each in camer("memory", "list", "--json").json] == ["admin"]
    assert [each["text"] for each in camer("memory", "list", "--scope", "home", "--json").json] == ["Said outside."]


def test_changing_scope_leaves_the_other_project_behind(camer, provider):
    camer("chat", "--scope", "shop", stdin="Our database is Postgres.\n/scope blog\nWhich database do we use?\n")
    assert "Postgres" not in provider.prompt()
    camer("chat", stdin="/scope shop\nWhich database do we use?\n")
    assert "Postgres" in provider.prompt()


def test_an_attached_file_is_recalled_as_a_document_with_its_source(camer, provider, store):
    Path("cv.txt").write_text("I was born in Tromsø and I sail.")
    camer("ask", "Proofread this.", "-f", "cv.txt")
    with Memory.open(store) as memory:
        record = memory.search("born in Tromsø")[0].record
    assert (record.speaker, record.source) == ("document", str(Path("cv.txt").absolute()))
    camer("ask", "Who was born in Tromsø?")
    assert 'cv.txt" (turn' in provider.prompt()


PLAIN = {
    "turns": [{"ref": "a", "speaker": "user", "text": DOG}, {"ref": "b", "speaker": "user", "text": "hello"}],
    "questions": [{"text": "What is my dog called?", "kind": "pets", "evidence": ["a", "b"]}],
}
LOCOMO = {
    "conversation": {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"speaker": "Ana", "dia_id": "D1:1", "text": "Look!", "blip_caption": "a red kayak"}],
    },
    "qa": [
        {"question": "What colour is the kayak?", "evidence": ["D1:1; D9:9"], "category": 4},
        {"question": "Unanswerable?", "evidence": ["D1:1"], "category": 5},
        {"question": "No such turn?", "evidence": ["D7:1"], "category": 1},
    ],
}
LONGMEMEVAL = {
    "question_id": "q1",
    "question_type": "single-session-user",
    "question": "What is my dog called?",
    "answer": 3,
    "question_date": "2023/05/30 (Tue) 10:00",
    "haystack_session_ids": ["late", "early"],
    "haystack_dates": ["2023/05/21 (Sun) 02:21", "2023/05/20 (Sat) 02:21"],
    "haystack_sessions": [
        [{"role": "user", "content": DOG, "has_answer": True}],
        [{"role": "user", "content": "Rain."}],
    ],
}


@pytest.mark.parametrize(
    ("histories", "kind", "share"),
    [
        ([PLAIN], "pets", 0.5),  # the greeting is labelled as evidence, and is not kept
        ([LOCOMO], "single-hop", 1),
        ([LONGMEMEVAL, LONGMEMEVAL | {"question_id": "q2_abs"}], "single-session-user", 1),
    ],
)
def test_bench_recall_scores_each_format(camer, histories, kind, share):
    Path("set.json").write_text(json.dumps(histories))
    scores = camer("bench", "recall", "set.json", "--method", "adaptive", "--method", "bm25", "--json").json["set.json"]
    assert [scores["adaptive"][name] for name in ("questions", "search", "in_prompt")] == [1, share, share]
    assert list(scores["bm25"]["kinds"]) == [kind]
    assert "in prompt" in camer("bench", "recall", "set.json", "--method", "cosine").out


def test_bench_recall_can_hide_a_history_among_generated_turns(camer):
    Path("set.json").write_text(json.dumps([LOCOMO]))
    alone, hidden = (
        camer("bench", "recall", "set.json", "--method", "cosine", "--among", others, "--json").json["set.json"][
            "cosine"
        ]
        for others in (0, 101)
    )
    assert alone["in_prompt"] == hidden["in_prompt"] == 1
    assert alone["tokens"] < 200 < 1_000 < hidden["tokens"]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (json.dumps([PLAIN, PLAIN | {"turns": [{"ref": "a"}]}]), "set.json[1].turns[0]: 'text' is missing"),
        (json.dumps([PLAIN | {"turns": [{"text": "x", "at": "soon"}]}]), "turns[0].at: 'soon' is not a date"),
        (json.dumps([PLAIN | {"turns": [{"text": "x"}]}]), "evidence[0]: no turn has the ref 'a'"),
        ('[\n{"turns": oops}]', "line 2"),
        ("[]", "no question"),
    ],
)
def test_a_malformed_benchmark_file_names_the_place(camer, content, named):
    Path("set.json").write_text(content)
    assert named in camer("bench", "recall", "set.json", code=2).err
