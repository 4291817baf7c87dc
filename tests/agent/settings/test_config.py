import re
from pathlib import Path

import pytest
from processes import ROOT

from camer.agent import Agent
from camer.agent.settings.fields import Settings
from camer.agent.settings.loading import NAMES, load_config
from camer.memory import Memory


def test_the_root_config_lists_every_setting_with_its_default_and_a_reason(monkeypatch):
    monkeypatch.delenv("CAMER_HELPER_MINUTES")
    assert load_config(ROOT / "config.yaml").settings.model_dump() == Settings().model_dump()
    explained = re.findall(r"^ *# .+\n( *)(\w+):", (ROOT / "config.yaml").read_text(), re.M)
    assert {f"memory.{name}" if indent else name for indent, name in explained} - {"memory"} == set(NAMES)


def test_flags_beat_variables_which_beat_the_file(camer, configure, monkeypatch):
    configure(model="file", user="file", system="file", preset="paper", memory={"top_k": 3})
    monkeypatch.setenv("CAMER_MODEL", "variable")
    monkeypatch.setenv("CAMER_USER", "variable")
    shown = camer("config", "show", "-m", "flag", "--json").json
    assert shown["model"] == {"value": "flag", "source": "--model"}
    assert shown["user"] == {"value": "variable", "source": "CAMER_USER"}
    assert shown["system"]["source"].endswith("config.yaml, line 1")
    assert shown["memory.top_k"]["value"] == 3
    assert shown["memory.engine"] == {"value": "reference", "source": "preset paper"}
    assert shown["max_steps"]["source"] == "default"


def test_files_in_the_current_folder_are_never_read(provider, camer):
    Path("config.yaml").write_text("system: planted")
    Path(".env").write_text("CAMER_SYSTEM=planted")
    camer("ask", "Hello there.")
    assert "planted" not in provider.prompt()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("user: me\nmodle: x", "line 2: unknown setting 'modle'. Did you mean 'model'?"),
        ("memory:\n  gama: 0.9", "line 2: unknown setting 'memory.gama'. Did you mean 'gamma'?"),
        ("top_k: 3", "Did you mean 'memory.top_k'?"),
        ("max_steps: many", "'max_steps' cannot be 'many'"),
        ("memory:\n  gamma: 2", "'memory.gamma' cannot be '2'"),
        ("memory: 3", "'memory' cannot be '3'"),
        ("preset: papr", "'adaptive' or 'paper'"),
        ("api_base: localhost:1", "http://"),
        ("api_base: http://me:hunter2@localhost", "'http://***@localhost'"),
        ("model: a\nmodel: b", "line 2: 'model' is given twice"),
        ("model: [a\nuser: b", "line 2: not YAML"),
        ("- a", "name: value"),
        ("a: &a [*a]", "nesting"),
    ],
)
def test_a_wrong_setting_is_named_with_its_line(camer, content, message):
    Path("mine.yaml").write_text(content)
    assert message in camer("config", "show", "--config", "mine.yaml", code=2).err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding):
    Path("mine.yaml").write_bytes("user: 007\r\n\r\nscope: no\r\nsystem: Café\r\n".encode(encoding))
    settings = load_config(Path("mine.yaml")).settings
    assert (settings.user, settings.scope, settings.system) == ("007", "no", "Café")


def test_a_missing_named_file_is_an_error(camer):
    assert "Cannot read nowhere.yaml" in camer("cost", "--config", "nowhere.yaml", code=2).err


def test_a_misspelt_variable_is_named(camer, monkeypatch):
    monkeypatch.setenv("CAMER_MODLE", "x")
    assert "Did you mean 'CAMER_MODEL'?" in camer("cost").err


def test_a_retired_setting_is_ignored_and_one_notice_says_how_to_remove_it(camer, monkeypatch):
    Path("mine.yaml").write_text("preset: paper\nmemory:\n  centring: 0.5\n  top_k: 3\n")
    monkeypatch.setenv("CAMER_MEMORY_GOAL_WEIGHT", "nonsense")
    config = load_config(Path("mine.yaml"))
    assert (config.settings.memory.centring, config.set_in("memory")) == (0, ["top_k"])  # the preset's value holds
    assert config.warnings == (
        "Retired settings are ignored: memory.centring, memory.goal_weight.\nDelete them from mine.yaml, or run "
        "`camer config unset memory.centring --config mine.yaml`. Unset CAMER_MEMORY_GOAL_WEIGHT.",
    )
    camer("config", "unset", "memory.centring", "--config", "mine.yaml")
    assert Path("mine.yaml").read_text() == "preset: paper\nmemory:\n  top_k: 3\n"


def test_a_retired_setting_can_be_neither_set_nor_suggested(camer):
    assert "is retired" in camer("config", "set", "memory.centring", "0", code=2).err
    assert "'centring'" not in camer("config", "set", "memory.centrin", "0", code=2).err


def test_a_program_that_passes_a_retired_setting_is_warned_and_goes_on(provider):
    provider.script("Biscuit.")
    with pytest.warns(FutureWarning, match="ignored: meaning_weight") as warned:
        memory = Memory.open("memory.db", settings={"meaning_weight": 0, "top_k": 1})
    with memory:
        memory.add_many({"text": text} for text in ("My dog is called Biscuit.", "I take the bus to work."))
        assert "dog" in memory.search("puppy", k=1)[0].record.text
    with pytest.warns(FutureWarning, match="ignored: memory.archive_share") as warned_again:
        agent = Agent(store="memory.db", memory={"archive_share": 0.5})
    with agent:
        assert agent.ask("What is my dog called?").answer == "Biscuit."
    assert {each.filename for each in (*warned, *warned_again) if each.category is FutureWarning} == {__file__}


@pytest.mark.parametrize("before", ["# mine\n", "# mine\nuser: ana\n"])
def test_set_keeps_comments_and_refuses_wrong_values(camer, home, before):
    home.mkdir()
    (home / "config.yaml").write_text(before)
    camer("config", "set", "memory.top_k", "7")
    assert "Did you mean" in camer("config", "set", "memory.topk", "7", code=2).err
    assert "cannot be" in camer("config", "set", "max_steps", "lots", code=2).err
    assert (home / "config.yaml").read_text() == f"{before}memory:\n  top_k: 7\n"
    camer("config", "unset", "memory.top_k")
    assert load_config().settings.memory.top_k == 5


def test_the_files_url_is_not_used_for_another_providers_model(configure):
    configure(model="openai/local", api_base="http://127.0.0.1:1/v1")
    assert load_config(flags={"model": "openai/other"}).settings.api_base
    assert load_config(flags={"model": "anthropic/claude-haiku-4-5"}).settings.api_base is None
