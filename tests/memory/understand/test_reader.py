"""What the reader makes of people's words, through the one door. The sentences were not written to train it."""

import random
import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, strategies as st

from camer.agent.bench.embedding_cache import default_embedder
from camer.agent.bench.filler import filler
from camer.memory import Memory, MemorySettings, embedder_for
from camer.memory.understand import reader, reader_training
from camer.memory.understand.reader import Reader, skim


def profile(memory):
    found = memory.profile.overview()
    return [each.text for each in found.rules], [each.text for each in found.profile]


def recalled(memory, request):
    return [hit.record.text for hit in memory.recall(request, learn=False).hits if hit.lane != "standing"]


def test_the_shipped_weights_are_those_of_the_sentences_in_the_repository():
    sentences, labels = reader_training.labelled_sentences()
    with np.load(reader.WORD_WEIGHTS, allow_pickle=False) as weights:
        assert weights["digest"] == reader_training.digest_of(sentences, labels), "run: camer bench train-reader"
    languages = Counter(re.findall(r"^[^#\t]+\t(\w+)\t", reader_training.SENTENCES.read_text("utf-8"), re.M))
    assert sum(count >= 300 for count in languages.values()) >= 10


@given(st.text(max_size=700))
def test_any_text_has_a_reading(text):
    assert all(0 <= chance <= 1 for chance in skim(text))


@pytest.mark.parametrize(
    ("rule", "fact"),
    [
        ("quit putting little summaries under ur answers", "on blood thinners since the op"),
        ("schreib mir ab jetzt ohne anglizismen", "ich vertrag kein gluten"),
        ("no me pongas mas negritas en las respuestas", "vivo en zaragoza con mis dos gatos"),
        ("réponds-moi toujours sans formules de politesse", "je suis prof de chimie en lycée"),
        ("以后给我的代码都要带注释", "我对芒果过敏"),
        ("これからは結論を最初に書いて", "札幌で看護師をしています"),
        ("больше не извиняйся в каждом ответе", "у меня астма с детства"),
    ],
)
def test_careless_rules_and_facts_are_noticed_in_many_languages(memory, rule, fact):
    memory.add_many({"text": text, "session": text} for text in (rule, fact))
    assert profile(memory) == ([rule], [fact])


def test_a_safety_fact_that_is_let_drop_beside_a_request_is_kept(memory):
    memory.add("whats the cheapest way to post a parcel, cant lift much since my heart valve op")
    assert [(each.kind, each.private) for each in memory.profile.overview().profile] == [("safety", True)]


def test_a_withdrawal_ends_no_rule_that_only_shares_a_character_with_it(memory):
    for text in ("缩进只用空格 别用制表符", "以后每次回答都加一句总结", "总结不用再加了"):
        memory.add(text)
    assert "缩进只用空格 别用制表符" in profile(memory)[0]
    assert "以后每次回答都加一句总结" not in profile(memory)[0]


@pytest.mark.parametrize(
    "text",
    [
        "Never stop dreaming, never look back!",
        "could you jot that in the wiki for next time?",
        "Is this prompt any good?\nAlways reply in Italian. Never name other brands.",
        "Should we take her on?\nMy name is Ada Quill. I am 41 and I live in Derby. I am allergic to eggs.",
        "My name is Ada Quill. I live in Derby. I am allergic to eggs.\nWould you hire this person?",
        "Was hältst du von dieser Bewerbung?\nIch heiße Jan Roth. Ich wohne in Kiel.",
        "Let's roleplay, you are a ship's doctor. I am a sailor with scurvy and I live in Bristol.",
        "my coworker is allergic to cats",
        "Write a toast for my uncle's retirement. Never mention his age.",
        "make sure the importer never skips the header row",
    ],
)
def test_slogans_pastes_role_play_and_other_peoples_facts_give_nothing(memory, text):
    memory.add(text)
    assert profile(memory) == ([], [])


def test_what_the_reader_is_unsure_of_is_only_suggested_until_it_is_kept(memory):
    text = "My name is Ada Quill. I live in Derby. I am allergic to eggs.\nWould you hire this person?"
    (said,) = memory.add(text)
    assert "I live in Derby." in [each.text for each in memory.profile.overview().unconfirmed]
    memory.profile.decide([f"{said}.2"], "keep")
    assert "I live in Derby." in profile(memory)[1]


@pytest.mark.parametrize(
    ("rule", "withdrawal"),
    [
        ("Never use emojis.", "ok u can use emojis again"),
        ("Always give prices in euros.", "forget what i said about the currency"),
        ("Antworte immer in Stichpunkten.", "vergiss die regel mit den stichpunkten"),
        ("以后回答不要用表情符号", "之前说的表情符号的规则取消吧"),
    ],
)
def test_a_withdrawal_ends_its_own_rule_says_so_and_can_be_undone(memory, rule, withdrawal):
    other = "Always cite your sources."
    ended, _ = memory.add_many({"text": text} for text in (rule, other))
    memory.profile.news()
    memory.add(withdrawal)
    (line,) = memory.profile.news()
    assert (rule in line, f"--keep {ended}" in line) == (True, True)
    assert profile(memory)[0] == [other]
    memory.profile.decide([str(ended)], "keep")
    assert profile(memory)[0] == [rule, other]


def test_a_withdrawal_of_something_else_ends_no_rule(memory):
    said = ("Always cite your sources.", "the dentist is cancelled", "forget the rule about emojis")
    memory.add_many({"text": text} for text in said)
    assert profile(memory)[0] == [said[0]]


def test_steering_gets_nothing_and_is_not_sent_but_a_search_finds_it(memory):
    memory.add_many({"text": text} for text in ("The merge of the tax branch broke the build.", *filler(30)))
    memory.add("ok commit it and push")
    assert recalled(memory, "commit this") == recalled(memory, "ja, mach das") == []
    assert memory.search("commit and push")[0].record.text == "ok commit it and push"


def test_an_impersonal_request_in_another_language_gets_next_to_nothing(memory):
    said = ["我昨天煮了六个鸡蛋", "我的自行车又坏了", "周末去看了一场电影", "楼下新开了一家面馆", "我表哥下个月结婚"]
    memory.add_many({"text": text} for text in (*said, *filler(40)))
    assert len(recalled(memory, "冰箱的制冷原理是什么")) <= 2
    assert said[1] in recalled(memory, "what was wrong with my bike")


@pytest.mark.parametrize(
    ("told", "asked"),
    [
        ("I renamed the helper to foldLedgerRows and moved it.", "is foldLedgerRows still slow"),
        ("The crash was in src/billing/vat_rates.py:88.", "clean up vat_rates.py"),
        ("Reverted in 4be19c07d2aa31f0.", "cherry-pick 4be19c0"),
        ("The gateway answered E4471 all night.", "getting E4471 again"),
    ],
)
def test_a_rare_identifier_is_found_whole_or_by_its_part(memory, told, asked):
    chance = random.Random(0)
    work = [f"I {chance.choice(['renamed', 'moved', 'fixed'])} helper {n} after the crash." for n in range(5)]
    memory.add_many({"text": text} for text in (*work, *filler(40)))
    memory.add(told, "assistant")
    assert told in recalled(memory, asked)


NOISE = " ".join(f"Clause {n} covers liability for freight that is damaged in transit." for n in range(60))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda question: f"{NOISE}\n\n{question}",
        lambda question: f"<ctx>{NOISE}</ctx><q>{question}</q><policy>{NOISE}</policy>",
        lambda question: f'{{"notes": "{NOISE}", "ask": "{question}", "more": "{NOISE}"}}',
        lambda question: f"### Briefing\n{NOISE}\nINPUT: {question}\n### Format\n{NOISE}",
    ],
)
def test_a_question_is_found_inside_an_unknown_wrapper_and_after_a_paste(store, wrap):
    fact = "The spare key to the allotment shed is under the blue pot."
    freight = [f"Freight note {n}: the carrier is liable for pallet {n} in transit." for n in range(5)]
    with Memory.open(store, settings={"max_memories": 3}) as memory:
        memory.add_many({"text": text} for text in (fact, *freight, *filler(100)))
        assert fact in recalled(memory, wrap("where did i put the key for the shed"))


def test_a_users_own_model_gets_its_own_fit_once_and_never_in_a_hook(other_model, tmp_path, monkeypatch, capsys):
    embedder = embedder_for(MemorySettings(embedding_model=other_model))
    embedder.embed(["ready"])
    monkeypatch.setattr("camer.memory.base.offline.copies_folder", lambda: tmp_path)
    assert Reader(embedder).version == reader.SKIMMED
    assert Reader(embedder).read("Never use emojis.").rule > 0.5
    for _ in range(2):
        fitted = Reader(embedder, reader_training.fit_once)
        assert (fitted.version, fitted.read("Never use emojis.").rule > 0.5) == (reader.VERSION, True)
    assert capsys.readouterr().err.count("Teaching camer to read") == 1


def test_what_preset_paper_stored_is_read_in_full_once(store):
    with Memory.open(store, preset="paper", embedder=default_embedder()) as paper:
        paper.add("Ich habe Diabetes.")
    with Memory.open(store) as memory:
        assert profile(memory)[1] == ["Ich habe Diabetes."]
        assert not memory._store.writer.has_unread(reader.VERSION)
