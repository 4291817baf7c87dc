"""Every setting of every release is still read, from a config file and from its CAMER_* variable."""

from pathlib import Path

import pytest
from ruamel.yaml import YAML

FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(params=[".", "05ea271"], ids=["c57eaa1", "05ea271"])
def config(request, monkeypatch):
    monkeypatch.delenv("CAMER_HELPER_MINUTES")
    return FIXTURES / request.param / "config.yaml"


@pytest.fixture
def written(config):
    """By dotted name."""
    values = YAML(typ="safe").load(config)
    memory = values.pop("memory")
    return values | {f"memory.{name}": value for name, value in memory.items()}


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
