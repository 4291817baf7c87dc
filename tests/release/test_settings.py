"""Every release's config opens, and each setting that is not retired is read, from the file and from its variable."""

import re
from pathlib import Path

import pytest
from ruamel.yaml import YAML

FIXTURES = Path(__file__).with_name("fixtures")
# Written out, so that no setting can be retired unnoticed. CHANGELOG.md has the step for each.
RETIRED = [
    f"memory.{name}"
    for name in (
        *("archive_margin", "archive_share", "candidates", "centring", "goal_weight", "length_discount"),
        *("max_activations", "meaning_weight", "tau_centred", "weighted_among", "min_relevance", "lexical_weight"),
        *("neighbour_weight", "speaker_weight", "session_weight", "time_weight", "statement_weight"),
        "importance_weight",
    )
]


@pytest.fixture(params=[".", "05ea271"], ids=["c57eaa1", "05ea271"])
def config(request, monkeypatch):
    monkeypatch.delenv("CAMER_HELPER_MINUTES")
    return FIXTURES / request.param / "config.yaml"


@pytest.fixture
def written(config):
    """The values in the file by dotted name, but for those of retired settings."""
    values = YAML(typ="safe").load(config)
    memory = values.pop("memory")
    values |= {f"memory.{name}": value for name, value in memory.items()}
    return {name: value for name, value in values.items() if name not in RETIRED}


def as_far_as(shown, written):
    """What is shown, without the keys that the file leaves to their defaults."""
    if isinstance(shown, dict) and isinstance(written, dict):
        return {key: as_far_as(shown[key], value) for key, value in written.items() if key in shown}
    return shown


def test_a_config_file_that_sets_every_key_is_read(camer, config, written):
    shown = camer("config", "--config", config, "--json").json
    values = {name: each["value"] for name, each in shown.items()}
    assert list(values["serve_tokens"].values()) == list(written.pop("serve_tokens").values())  # tokens are hidden
    assert as_far_as(values, written) == written
    assert [name for name in written if config.name not in shown[name]["source"]] == []


def test_retired_settings_get_one_notice_until_they_are_unset(camer, home, config):
    home.mkdir()
    (home / "config.yaml").write_bytes(config.read_bytes())
    opened = camer("config", "--json")
    assert opened.err.count("Retired") == 1
    assert sorted(re.findall(r"memory\.\w+", opened.err)) == sorted(RETIRED)
    for name in RETIRED:
        camer("config", "unset", name)
    mended = camer("config", "--json")
    assert "Retired" not in mended.err
    assert [each["value"] for each in mended.json.values()] == [each["value"] for each in opened.json.values()]


def test_every_setting_but_the_mappings_has_its_variable(camer, written, monkeypatch):
    expected = {}
    for name, value in written.items():
        if not isinstance(value, dict):
            variable = f"CAMER_{name.upper().replace('.', '_')}"
            monkeypatch.setenv(variable, ",".join(value) if isinstance(value, list) else str(value))
            expected[name] = {"value": value, "source": variable}
    assert as_far_as(camer("config", "--json").json, expected) == expected


def test_a_setting_can_be_changed_and_removed_in_the_old_file(camer, home, config):
    home.mkdir()
    (home / "config.yaml").write_bytes(config.read_bytes())
    camer("config", "set", "memory.top_k", 9)
    camer("config", "set", "max_steps", 8)
    camer("config", "unset", "retries")
    shown = camer("config", "--json").json
    assert [shown[name]["value"] for name in ("memory.top_k", "max_steps", "memory.alpha")] == [9, 8, 0.51]
    assert shown["retries"]["source"] == "default"
