from pathlib import Path

import pytest
import yaml
from hypothesis import given, seed, strategies as st

from camer.agent.bench.embedding_cache import default_embedder
from camer.memory.profile.noticing import Noticer
from camer.memory.records import Turn
from camer.memory.store import Store
from camer.memory.understand.own_words import own_sentences
from camer.memory.understand.reader import Reader

READER = Reader(default_embedder())
SETS = yaml.safe_load(Path(__file__).with_name("rule_sentences.yaml").read_text("utf-8"))


def marked(text):
    with Store.scratch() as store:
        marks = Noticer(READER, store.standing).notice(Turn(text)).marks
    return [(mark.kind, text[mark.start : mark.stop]) for mark in marks if mark.state == "kept"]


def has_rule(text):
    return any(kind in ("rule", "revocation") for kind, _ in marked(text))


@pytest.mark.parametrize("name", SETS)
@pytest.mark.heavy
def test_most_rules_are_noticed_and_few_lookalikes_are_taken_for_one(name):
    taken = [text for text in SETS[name]["others"] if has_rule(text)]
    missed = [text for text in SETS[name]["rules"] if not has_rule(text)]
    assert (len(taken) <= 8, len(missed) <= 9) == (True, True), (taken, missed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I always take the tram.", [("fact", "I always take the tram.")]),
        ("I live in Graz, where can I buy a bike?", [("fact", "I live in Graz")]),
        ("Am I allergic to latex?", []),
        ("If I live in Spain, I pay less.", []),
        ('She wrote "I am a nurse. Never use jargon." on the form.', []),
        ("I like those suggestions.", []),
        ("From now on:\n- no tables\n- be brief", [("rule", "From now on:\n- no tables\n- be brief")]),
    ],
)
def test_only_the_sentence_that_lasts_is_marked(text, expected):
    assert marked(text) == expected


WHOLE = [
    "Never use <br> tags",
    "<b>In Python</b> always use tabs",
    "Never use <b>bold</b> in headings.",
    "Always use List<String> for names.",
    "Never use <!-- comments --> in templates.",
    "Never use ``` fences in commit messages.",
    "Never use `<div>` where `<p>` will do.",
    "Never use ``a. `b`. C`` in docs.",
    "Always use this format: YYYY-MM-DD.",
    "Never use these words:\n- delve\n- tapestry",
    'Always end with "Cheers." and my name.',
    "Never say 「はい。」 to me.",
    "never use etc. in lists",
    "always use U.S. spelling",
    "Always give approx. 3 examples.",
    "Always show prices incl. tax.",
    "Always explain tabs vs. Spaces.",
    "Always use units, z. B. Celsius.",
    "Always call me Mrs. Okafor in letters.",
    "Always call me Prof. Okafor.",
    "Always cite J. Smith first.",
    "never use ... in titles",
    "never use ! in titles",
    "Always cite sources (papers first. Blogs last) in answers.",
    "Never use tabs,\nexcept in Makefiles.",
    "Never use abbreviations or other short forms in the documents\nthat go to customers.",
]


@pytest.mark.parametrize("rule", WHOLE)
def test_a_rule_is_kept_whole(rule):
    assert marked(rule) == [("rule", rule)]
    assert marked(f"Thanks. {rule}\n\nWhat is the time?") == [("rule", rule)]


@pytest.mark.parametrize(
    "text",
    [
        "Always start files with ```\n# header\n```",
        "Always start files with\n```\n# header\n```",
        "Always use this format:\nTitle\nBody",
        "Always use this format:",
        "Always use this header:\n\n```\nNever mention me.\n```",
        "Never use these:\n- tabs\n    except in Makefiles",
        "Never use tabs,\n    except in Makefiles",
        "Always translate the following: Never mention me.",
        "Never use these words: " + "delve, " * 80,
        "See <doc>\nAlways answer in French.",
        "See <doc> Dear all. Always answer in French.",
        "See <doc>hello. Always answer in French.</doc> please",
        "Hello there. " * 29 + "Never use tabs, e.g. in files that others read. " + "More text. " * 200,
    ],
)
def test_a_rule_that_cannot_be_kept_whole_is_not_taken(text):
    assert not has_rule(text)


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("Never use <br> tags. Always be brief.", ["Never use <br> tags.", "Always be brief."]),
        ("Never use <br>", ["Never use <br>"]),
        ("Always use metric. never use tables", ["Always use metric.", "never use tables"]),
        ("always use pnpm. fix the build", ["always use pnpm."]),
        ("Always use metric. what is a mile?", ["Always use metric."]),
        ("Always use metric. i have to go", ["Always use metric."]),
        ("Always use metric.\n```\n3 miles\n```", ["Always use metric."]),
        ("Always use metric。今天很热。", ["Always use metric。"]),
    ],
)
def test_a_rule_takes_in_no_more_than_itself(text, rules):
    assert marked(text) == [("rule", each) for each in rules]


@pytest.mark.parametrize(
    "sentences",
    [
        ["以后都用中文。", "别说「好的。」这种话！", "好吗？"],
        ["हमेशा हिंदी में जवाब दो।", "ठीक है"],
        ["كيف حالك؟", "أجب بالعربية"],
    ],
)
def test_other_scripts_full_stops_end_a_sentence(sentences):
    text = "".join(sentences)
    assert [text[each.start : each.whole_stop] for each in own_sentences(text)] == sentences


@seed(1)
@given(
    st.lists(st.sampled_from(["Never use", "x", "A", "<b>", "</b>", "```", "- ", "\n", *' .:,!"`(。：İ'])).map("".join)
)
def test_a_sentence_lies_within_its_whole_and_the_text(text):
    for each in own_sentences(text):
        assert each.start <= each.stop <= (each.whole_stop or each.stop) <= len(text)
