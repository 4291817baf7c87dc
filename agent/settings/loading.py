"""Where settings come from: flags, then CAMER_* variables, then the config file, then the preset and defaults."""

import io
import os
import stat
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from ruamel.yaml import YAML

from ...memory import MemorySettings, SettingsError
from ...memory.base.locations import is_url, url_fault, without_password
from ...memory.base.secrets import has_secret
from ...memory.base.text import decoded
from ...memory.base.validation import Location, offered_names, suggest, validate
from ...tools.atomic import replacing
from .fields import SMALL_WINDOW, Settings, default_config_path
from .folders import covering, resolved
from .yaml_file import read_yaml

NAMES = [
    *(name for name in Settings.model_fields if name != "memory"),
    *(f"memory.{name}" for name in offered_names(MemorySettings)),
]
RETIRED = [f"memory.{name}" for name in MemorySettings.RETIRED]

_VARIABLES = {f"CAMER_{name.upper().replace('.', '_')}": name for name in (*NAMES, *RETIRED)}
_RETIREMENT = "Retired settings are ignored: "


@dataclass(frozen=True)
class Config:
    settings: Settings
    path: Path
    sources: Mapping[str, str]
    """Where each value that is not a default came from, by dotted name."""
    warnings: tuple[str, ...]

    def values(self) -> dict[str, Any]:
        """Return every value by dotted name, with tokens and the store's password hidden."""
        tokens = {f"token {number}": user for number, user in enumerate(self.settings.serve_tokens.values(), 1)}
        return _flat(self.settings.model_dump(mode="json")) | {
            "serve_tokens": tokens,
            "store": self.settings.store_name,
        }

    def paused_by(self, folder: Path) -> str | None:
        """Return the entry of `paused` that covers the folder. A repository's covers its worktrees and clones."""
        return covering(resolved(self.settings.paused, self.path.parent), folder, with_clones=True)

    def paused_folders(self) -> list[Path]:
        """Return the paused folders that are the top of a repository."""
        return [each for each in resolved(self.settings.paused, self.path.parent) if (each / ".git").exists()]

    def scoped_by(self, folder: Path) -> str | None:
        """Return the entry of `scopes` that covers the folder."""
        return covering(resolved(self.settings.scopes, self.path.parent), folder, with_clones=False)

    def exposes_a_secret(self) -> bool:
        """Whether the file holds a password or a token, and every user of the machine may read it."""
        is_open = os.name == "posix" and self.path.is_file() and bool(self.path.stat().st_mode & stat.S_IROTH)
        return is_open and _holds_a_secret(read_yaml(self.path).data)

    def set_in(self, section: str) -> list[str]:
        """Return the names in a section whose values the user chose."""
        chosen = (name for name, source in self.sources.items() if not source.startswith("preset "))
        return [name.partition(".")[2] for name in chosen if name.startswith(f"{section}.")]


def load_config(path: Path | None = None, flags: Mapping[str, Any] | None = None, folder: Path | None = None) -> Config:
    """Read the settings. A missing default file is fine, and a missing `path` is an error.

    The current folder is never searched for a config file.
    """
    found = path or default_config_path()
    file = read_yaml(found) if path or found.exists() else None
    in_file = _flat(file.data) if file else {}
    values = dict(in_file)
    sources = {name: file.place(tuple(name.split("."))) for name in in_file} if file else {}

    notices: list[str] = []
    for variable, value in os.environ.items():
        if (name := _VARIABLES.get(variable)) and value:
            values[name], sources[name] = value, variable
        elif variable.startswith("CAMER_") and not name and variable != "CAMER_HOME":
            known = (each for each in _VARIABLES if _VARIABLES[each] in NAMES)
            notices.append(f"{variable} is not a setting.{suggest(variable, [*known, 'CAMER_HOME'])}")
    for name, value in _flat(flags or {}).items():
        values[name], sources[name] = value, f"--{name.replace('_', '-')}"
    if retired := [name for name in RETIRED if name in values]:
        notices.append(_retirement_notice({name: sources.pop(name) for name in retired}, in_file, found))
        values = {name: value for name, value in values.items() if name not in retired}

    models = (str(each.get("model", "")) for each in (in_file, values))
    if "api_base" in in_file and values["api_base"] is in_file["api_base"] and is_other_provider(*models):
        del values["api_base"], sources["api_base"]
    if (store := in_file.get("store")) is values.get("store") and isinstance(store, str) and not is_url(store):
        values["store"] = str(found.parent / Path(store).expanduser())  # the same file from every folder
    if "memory.embedding_model" in in_file and values["memory.embedding_model"] is in_file["memory.embedding_model"]:
        values["memory.opens_moved_store"] = True  # a file may name MiniLM only because that was the listed default
    preset = str(values.get("preset", "adaptive"))
    window = SMALL_WINDOW if preset == "paper" else None
    for name, value in _flat({"memory": MemorySettings.of_preset(preset), "recent_tokens": window}).items():
        if name not in values:
            values[name], sources[name] = value, f"preset {preset}"

    def origin(location: Location) -> str:
        return sources.get(".".join(map(str, location[:2])), sources.get(str(location[0]), ""))

    settings = validate(Settings, _nested(values), origin)
    if "tool_modules" in in_file and values["tool_modules"] is in_file["tool_modules"]:
        modules = (
            str(found.parent / Path(each).expanduser()) if each.endswith(".py") else each
            for each in settings.tool_modules
        )
        settings = settings.model_copy(update={"tool_modules": tuple(modules)})
    config = Config(settings, found, sources, tuple(notices))
    if values.get("scope") is in_file.get("scope") and (listed := config.scoped_by(folder or Path())):
        sources["scope"] = f"scopes: {listed}"
        return replace(config, settings=settings.model_copy(update={"scope": settings.scopes[listed]}))
    return config


def settings_from(config: str | os.PathLike[str] | None = None, **given: Any) -> Settings:
    """Return the settings for a program. Its keyword arguments rank as flags do."""
    if given.get("store"):
        given["store"] = os.fspath(given["store"])
    loaded = load_config(Path(config) if config else None, given)
    for notice in loaded.warnings:
        if notice.startswith(_RETIREMENT):
            warnings.warn(notice, FutureWarning, stacklevel=3)
    return loaded.settings


def save_settings(path: Path, values: Mapping[str, str | list[str] | None]) -> None:
    """Set values in the file, or remove those that are None. Its comments and other values stay."""
    given = {name: value for name, value in values.items() if value is not None}
    if retired := next((name for name in given if name in RETIRED), None):
        raise SettingsError(f"The setting '{retired}' is retired: camer now chooses its value. See: camer config")
    checked = _flat(validate(Settings, _nested(given)).model_dump(mode="json"))
    if is_url(store := checked.get("store", "")) and (fault := url_fault(store)):
        raise SettingsError(fault)
    yaml: Any = YAML()
    document: Any = {}
    comments = ""
    if path.exists():
        has_values, saved = bool(read_yaml(path).data), decoded(path.read_bytes()) or ""
        if has_values:
            document = yaml.load(saved)
        else:
            comments = "".join(f"{line}\n" for line in saved.splitlines() if line[:1] == "#")
    for name in values:
        section, key = document, name
        if name.startswith("memory.") and name not in document:
            document["memory"] = document.get("memory") or {}
            section, key = document["memory"], name.removeprefix("memory.")
        if name in given:
            section[key] = checked.get(name)
        elif section.pop(key, None) is None and name not in (*NAMES, *RETIRED):
            raise SettingsError(f"Unknown setting '{without_password(name)}'.{suggest(name, NAMES)}")
    text = io.StringIO(comments)
    text.seek(0, io.SEEK_END)
    yaml.dump(document, text)
    try:
        is_private = _holds_a_secret(document) or has_secret(text.getvalue())
        with replacing(path, 0o600 if is_private else 0o666, keep_mode=not is_private) as file:
            file.write(text.getvalue().encode())
    except OSError as error:
        raise SettingsError(f"Cannot write {path}: {error.strerror}.") from error


def _retirement_notice(sources: Mapping[str, str], in_file: Mapping[str, Any], path: Path) -> str:
    """Name the retired settings that were given, and say how to remove each. `sources` has where they came from."""
    steps: list[str] = []
    if saved := [name for name in sources if name in in_file]:
        option = "" if path == default_config_path() else f" --config {path}"
        command = f"camer config unset {saved[0] if len(saved) == 1 else 'NAME'}{option}"
        steps.append(f"Delete them from {path}, or run `{command}`.")
    if variables := [source for source in sources.values() if source in _VARIABLES]:
        steps.append(f"Unset {', '.join(variables)}.")
    if any(source.startswith("--") for source in sources.values()):
        steps.append("Remove them from the program's arguments.")
    return f"{_RETIREMENT}{', '.join(sources)}.\n{' '.join(steps)}"


def _holds_a_secret(values: Mapping[str, Any]) -> bool:
    """Whether a config file's values include a password or a token."""
    urls = (str(values.get(name)) for name in ("store", "api_base"))
    return bool(values.get("serve_tokens")) or any(without_password(url) != url for url in urls)


def is_other_provider(saved: str, chosen: str) -> bool:
    """Return whether `chosen` has another provider than `saved`. Its key must not go to the saved api_base."""
    return bool(saved) and "/" in chosen and chosen.split("/")[0] != (saved.split("/")[0] if "/" in saved else "openai")


def _flat(nested: Mapping[str, Any]) -> dict[str, Any]:
    flat = dict(nested)
    if isinstance(memory := flat.get("memory"), dict):
        del flat["memory"]
        flat |= {f"memory.{name}": value for name, value in cast(dict[str, Any], memory).items()}
    return {name: value for name, value in flat.items() if value is not None}


def _nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    memory = {name.removeprefix("memory."): value for name, value in flat.items() if name.startswith("memory.")}
    return {"memory": memory, **{name: value for name, value in flat.items() if not name.startswith("memory.")}}
