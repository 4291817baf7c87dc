"""How a client starts camer, so that it reaches this memory from any folder and with any PATH."""

import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from ....memory import CamerError, InputError
from ....memory.base.locations import is_url, without_password
from ...settings.loading import Config

# They say where the config and the embedding model are. Clients give an MCP server almost no environment.
FOLDER_VARIABLES = ("CAMER_HOME", "XDG_CONFIG_HOME", "HF_HOME", "HF_HUB_CACHE", "HF_ASSETS_CACHE", "XDG_CACHE_HOME")


@dataclass(frozen=True)
class Launch:
    program: str
    flags: tuple[str, ...]
    environment: Mapping[str, str]

    def hook_line(self, client: str) -> str:
        """Return the hook's shell command. It never fails, since Gemini takes "not found" as an order to block."""
        variables = (f"{name}={shlex.quote(value)}" for name, value in self.environment.items())
        return " ".join([*variables, shlex.join([self.program, "hook", client, *self.flags]), "|| echo '{}'"])


def is_hook_line(line: object) -> bool:
    """Whether a hook's command runs camer, wherever that was installed when it was written."""
    try:
        words = shlex.split(line) if isinstance(line, str) else []
    except ValueError:
        return False
    words = list(dropwhile(lambda word: word.partition("=")[0] in FOLDER_VARIABLES, words))
    return words[1:2] == ["hook"] and Path(words[0]).name == "camer"


def launch_for(config: Config, *, names_config: bool) -> Launch:
    flags = [*_store_flag(config), "--user", config.settings.user]
    if names_config:
        flags += ["--config", str(config.path.absolute())]
    folders = {name: value for name in FOLDER_VARIABLES if (value := os.environ.get(name))}
    environment = {name: str(Path(value).expanduser().absolute()) for name, value in folders.items()}
    return Launch(_program(), tuple(flags), environment)


def _store_flag(config: Config) -> list[str]:
    store = config.settings.location
    if not is_url(store):
        return ["--store", str(Path(store).absolute())]
    if without_password(store) == store:
        return ["--store", store]
    if config.sources["store"] in ("--store", "CAMER_STORE"):
        raise InputError(
            "The store's URL holds a password, which does not belong in another program's settings."
            f" Move the password to ~/.pgpass, or set the store in {config.path} alone."
        )
    return []  # camer finds it in its own config


def _program() -> str:
    """Return camer's path. A link is not followed, since an installer keeps its link in place across upgrades."""
    started_as = sys.argv[0] if Path(sys.argv[0]).stem == "camer" else ""
    found = shutil.which(started_as) or shutil.which("camer", path=sysconfig.get_path("scripts"))
    if not found:
        raise CamerError("Cannot find the camer program. Install camer with pip, pipx or uv, and run this again.")
    return str(Path(found).absolute())
