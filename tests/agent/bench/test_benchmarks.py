import json
from pathlib import Path

import numpy as np
import pytest

from camer.agent.bench import retention, tasks
from camer.agent.bench.baselines import Preset, memory_r1
from camer.agent.bench.baselines.vectors import span, train_spans
from camer.agent.bench.embedding_cache import CachedEmbedder, default_embedder, minilm
from camer.agent.bench.filler import filler
from camer.agent.bench.recall import token_f1
from camer.agent.bench.scratch import scratch_memory
from camer.agent.bench.simulation import Simulation, load_topics, similarities
from camer.agent.bench.window import chat_savings
from camer.memory import Memory, learned_decay
from camer.memory.settings import from_preset

MODEL = ("-m", "openai/gpt-4o-mini")

pytestmark = pytest.mark.heavy


def test_the_reconstruction_has_the_published_shape():
    topics = load_topics()
    counts = np.bincount(topics.topic_of[topics.needs], minlength=8).tolist()
    assert (len(set(topics.memories)), len(set(topics.queries)), counts[0], counts[-1]) == (76, 100, 37, 0)
    assert counts == sorted(counts, reverse=True)


@pytest.mark.parametrize("decay", ["fixed", "learned"])
def test_the_ablations_run_what_the_library_runs(decay):
    settings, embedder = (
        {"engine": "tuned", "decay": decay, "migration_step": 0.2},
        CachedEmbedder(minilm()),
    )
    simulation = Simulation(
        similarities(load_topics(), embedder, from_preset("paper", settings)), from_preset("paper", settings)
    )
    with scratch_memory(embedder, "paper", settings) as memory:
        real, simulated = (retention.run(each, load_topics().order(0)).figures for each in (Preset(memory), simulation))
    assert simulated.pop("long_term") > 0
    assert simulated == pytest.approx(real)


def test_learned_decay_has_81_weights_and_gives_each_memory_its_own_rate(store):
    assert sum(np.size(each) for each in json.loads(learned_decay.WEIGHTS_FILE.read_text()).values()) == 81
    with Memory.open(store, settings={"decay": "learned"}) as memory:
        often, once = memory.add("I keep bees."), memory.add("I ride a tandem.")
        for query in [*["Thanks!"] * 100, *["I keep bees."] * 4, "I ride a tandem.", "I keep bees."]:
            memory.recall(query)
        before = [memory.get(each).weight for each in often + once]
        memory.recall("Thanks!")
        rates = [memory.get(each).weight / weight for each, weight in zip(often + once, before, strict=True)]
    assert rates[0] > 0.99 > rates[1] > 0.9


def test_expire_span_learns_to_keep_what_is_needed_late():
    vectors = np.eye(2, dtype=np.float32)
    needed, unneeded = span(train_spans(vectors, [[(90, 0)]]), vectors)
    assert needed > 90 > unneeded


def test_memory_r1_learns_not_to_lose_what_is_needed():
    vectors = np.eye(12, dtype=np.float32)
    policy = memory_r1.train(vectors, vectors, range(12))
    assert (policy @ [1, 0, 0, 0]).argmax() in (memory_r1.ADD, memory_r1.UPDATE)


def test_retention_needs_no_model_but_for_the_baselines_that_do(camer, provider):
    names = ("no memory", "full history", "sliding window", "vector search", "oblivion", "superlocalmemory")
    chosen = [part for name in names for part in ("--method", name)]
    found = camer("bench", "retention", *chosen, "--orders", 2, "--json", "--plot", "weights.svg").json["methods"]
    assert [found[name]["found"]["mean"] for name in names[:2]] == [0, 1]
    assert (found["full history"]["saving"]["mean"], found["oblivion"]["control"]["mean"]) == (
        0,
        pytest.approx(np.exp(-5)),
    )
    assert (provider.requests, "<svg" in Path("weights.svg").read_text()) == ([], True)
    assert "give -m" in camer("bench", "retention", "--method", "rolling summary", code=2).err
    camer("bench", "retention", "--method", "rolling summary", *MODEL)
    assert len(provider.requests) == (76 + 100) // 10


@pytest.mark.xdist_group("torch")
def test_mem0_runs_with_the_chosen_model_and_no_telemetry(provider, tmp_path, monkeypatch):
    from camer.agent.bench.baselines.mem0 import Mem0

    monkeypatch.setenv("MEM0_TELEMETRY", "True")
    mem0 = Mem0(
        tmp_path, default_embedder(), lambda system, text: json.dumps({"memory": [{"id": "0", "text": "Keeps bees"}]})
    )
    mem0.add("I keep bees.")
    recalled = mem0.recall("bees")
    mem0.close()
    from mem0.memory.telemetry import MEM0_TELEMETRY

    assert (recalled.texts, recalled.memories, MEM0_TELEMETRY) == (["Keeps bees"], [0], False)


def test_a_chat_saves_more_as_it_grows():
    early, middle, late = chat_savings([3, 40, 80], lambda _: None)
    assert early["saving"] <= 0 < middle["cumulative_saving"] < late["cumulative_saving"] < late["saving"]


def test_tasks_are_completed_only_where_the_fact_was_in_the_prompt(camer, provider):
    assert len(tasks.scripts()) >= 20
    provider.otherwise = lambda request: request["messages"][-1]["content"]
    results = camer("bench", "tasks", "-n", 2, "--json", *MODEL).json
    assert (results["sliding window"]["key_fact"], results["full history"]["key_fact"]) == (0.5, 1)
    assert all(each["completed"] == each["key_fact"] for each in results.values())


@pytest.fixture
def labelled():
    turns = [{"ref": str(index), "text": text} for index, text in enumerate(filler(12))]
    questions = [{"text": turn["text"][5:], "evidence": [turn["ref"]], "answer": "the blue one"} for turn in turns]
    Path("mine.json").write_text(json.dumps([{"turns": turns, "questions": questions}]))
    return "mine.json"


def test_answers_are_scored_by_token_f1(camer, provider, labelled):
    assert (token_f1("Blue, I think.", "the blue one"), token_f1("", "x")) == (0.4, 0)
    provider.otherwise = "Blue one."
    assert (
        camer("bench", "recall", labelled, "--method", "adaptive", "--json", *MODEL).json[labelled]["adaptive"][
            "answer_f1"
        ]
        == 1
    )


def test_a_benchmarks_calls_are_booked_and_keep_to_the_monthly_budget(camer, provider, labelled, configure):
    camer("bench", "recall", labelled, "--method", "adaptive", *MODEL)
    total = camer("cost", "--json").json
    assert (total["calls"], total["full_context_tokens"]) == (12, total["sent_tokens"])
    configure(monthly_budget=total["cost_usd"])
    camer("bench", "recall", labelled, "--method", "adaptive", *MODEL, code=3)
    assert len(provider.requests) == 12


def test_tuning_keeps_a_part_aside_and_prints_a_config_that_loads(camer, labelled):
    printed = camer("bench", "tune", labelled).out
    assert [line.split()[-3] for line in printed.splitlines() if line.startswith(("fitted", "kept aside"))] == [
        "7",
        "5",
    ]
    Path("tuned.yaml").write_text(printed[printed.index("memory:") :])
    assert "tuned.yaml" in camer("config", "--config", "tuned.yaml", "--json").json["memory.relevance"]["source"]


def test_the_speed_benchmark_runs(camer):
    figures = camer("bench", "speed", "--scale", 0.002, "--part", "recall", "--part", "import", "--json").json
    assert [(each["measure"].strip(), each["unit"], each["target"]) for each in figures] == [
        ("first search, 200", "ms", None),
        ("warm recall, 200", "ms", None),
        ("its 99th percentile", "ms", 3),
        ("store, 200", "bytes a memory", None),
        ("import, 10 messages", "s", 1),
        ("the same", "s", None),
        ("the same", "s", None),
    ]
    assert all(each["value"] > 0 for each in figures)
    _, warm, slowest, size, imported, _, scaled = figures
    for each in (warm, slowest, imported, scaled):
        assert each["ratio"] == pytest.approx(each["value"] / each["reference"])
        assert each["met"] == (each["ratio"] <= each["target"] if each["target"] else None)
    assert slowest["value"] >= slowest["reference"] == warm["value"]
    assert scaled["value"] == imported["value"]
    assert 384 < size["value"] < 20_000  # a memory's vector alone has 384 numbers


def test_the_window_benchmark_sees_whole_prompts_that_start_alike(camer):
    chat, proxy, _ = camer("bench", "window", "--turns", 4, "--json").json.values()
    assert [(each["in_hand"], 0.3 < each["repeated"] < 1) for each in (chat, proxy)] == [(1, True)] * 2
