import asyncio
import gc
import inspect
import json
import os
import re
import ssl
import subprocess
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import embedding_models
import numpy as np
import pytest
from claude import CLAUDE, Claude
from hypothesis import settings
from postgres import Postgres
from provider import Provider
from typer.main import get_command
from typer.testing import CliRunner

from camer.agent.bench.speed.processes import CAMER, await_helper, stop_helper
from camer.agent.cli.app import app
from camer.memory import Memory, MemorySettings, embedder_for
from camer.memory.settings import DOWNLOAD_MEGABYTES
from camer.memory.understand.embedder import ExportedEmbedder, OnnxMiniLM

gc.set_threshold(250_000)  # as the command does: imports make a million objects that all stay
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

_IN_MEMORY = "/dev/shm"
_SHORT_COMMANDS = ("ask", "task", "run", "hook", "memory", "sessions", "cost")
_HEAVY_FIXTURES = {"postgres", "browser", "sshd", "tiny", "llama", "other_model"}
_REACHES_A_PROVIDER = re.compile(r"^(CAMER|AWS|AZURE|VERTEX|OLLAMA|OPENAI|ANTHROPIC)|_(API_KEY|API_BASE|BASE_URL)$")


def pytest_configure():
    """Puts the tests' files in memory where there is room, since every new store waits for the disk several times."""
    with suppress(OSError):
        found = os.statvfs(_IN_MEMORY)
        if found.f_bavail * found.f_frsize > 4 << 30 and not found.f_flag & (os.ST_NOEXEC | os.ST_RDONLY):
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", _IN_MEMORY)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a home and a working folder of its own, and no way to reach a real provider."""
    for name in list(os.environ):
        if _REACHES_A_PROVIDER.search(name) or name.endswith("_PROJECT_DIR"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CAMER_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CAMER_HELPER_MINUTES", "0")  # it would outlive the test
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "home"


@pytest.fixture(scope="session", autouse=True)
def embed_each_text_once():
    """Many tests use the same filler. The vectors are still the real model's."""
    default = embedder_for(MemorySettings())

    def remembering(embed, name):
        known = {}

        def embed_new(self, texts):
            if self.name != name:
                return embed(self, texts)
            if new := [text for text in dict.fromkeys(texts) if text not in known]:
                known.update(zip(new, embed(self, new), strict=True))
            return np.array([known[text] for text in texts])

        return embed_new

    with pytest.MonkeyPatch.context() as patch:
        for kind, name in ((OnnxMiniLM, OnnxMiniLM.name), (ExportedEmbedder, default.name)):
            patch.setattr(kind, "embed", remembering(kind.embed, name))
        patch.setattr("camer.memory.understand.embedder._cores", 1)  # the other workers have the rest
        default.embed(["ready"])  # a hook's test may come first, and a hook neither downloads nor exports
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_libraries():
    """Spares each test what costs a user nothing, since a real process does it only once."""
    hurried = SimpleNamespace(**vars(asyncio) | {"sleep": lambda seconds: asyncio.sleep(seconds / 10)})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("typer.testing._get_command", cache(get_command))  # it reads every command's signature
        patch.setattr(ssl, "create_default_context", cache(ssl.create_default_context))  # and this every certificate
        patch.setattr("uvicorn.server.asyncio", hurried)  # a server takes two naps to stop
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        on_postgres = hasattr(item, "callspec") and item.callspec.params.get("store") == "postgres"
        if on_postgres or _HEAVY_FIXTURES.intersection(item.fixturenames):
            item.add_marker("heavy")
    gc.freeze()  # what was imported stays, so no collection need look at it again


def pytest_generate_tests(metafunc):
    is_patched = "monkeypatch" in inspect.signature(metafunc.function).parameters  # that reaches only this process
    if metafunc.definition.get_closest_marker("also_warm") and "camer" in metafunc.fixturenames and not is_patched:
        warm = pytest.param("warm", marks=[pytest.mark.xdist_group("warm"), pytest.mark.heavy])
        metafunc.parametrize("camer", ["here", warm], indirect=True)
    if metafunc.definition.get_closest_marker("contract"):
        if "store" not in metafunc.fixturenames:
            metafunc.fixturenames.append("store")
        metafunc.parametrize("store", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def store(request, home, monkeypatch):
    if getattr(request, "param", "sqlite") == "sqlite":
        return home / "memory.db"
    monkeypatch.setenv("CAMER_STORE", url := request.getfixturevalue("postgres").new_database())
    return url


@pytest.fixture
def memory(store):
    with Memory.open(store) as opened:
        yield opened


@pytest.fixture
def provider(home, monkeypatch):
    server = Provider()
    monkeypatch.setenv("CAMER_MODEL", "openai/gpt-4o-mini")
    monkeypatch.setenv("CAMER_API_BASE", server.url)
    yield server
    server.close()


@pytest.fixture
def claude(home, monkeypatch):
    with closing(Claude()) as server:
        monkeypatch.setenv("CAMER_MODEL", CLAUDE)
        monkeypatch.setenv("CAMER_API_BASE", server.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        yield server


@pytest.fixture
def configure(home):
    def write(**values):
        home.mkdir(exist_ok=True)
        (home / "config.yaml").write_text(json.dumps(values))

    return write


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def run_warm(tmp_path_factory):
    """Runs a command in the helper, and fails if that will not take it."""
    runtime = tmp_path_factory.mktemp("warm")
    own = {"XDG_RUNTIME_DIR": str(runtime), "CAMER_HELPER_MINUTES": "30"}
    subprocess.run([*CAMER, "sessions"], env=os.environ | own | {"CAMER_HOME": str(runtime)}, check=True)
    assert await_helper(runtime)
    program = "import sys; from camer.agent.helper.client import hand_over; sys.exit(hand_over(sys.argv))"

    def run(arguments, stdin):
        given = stdin.encode() if isinstance(stdin, str) else stdin or b""
        command = [sys.executable, "-c", program, *arguments]
        done = subprocess.run(command, env=os.environ | own, input=given, capture_output=True)
        return Run(done.returncode, done.stdout.decode(), done.stderr.decode())

    yield run
    stop_helper(runtime)


@pytest.fixture
def camer(request):
    """Runs the command in this process. An exception that would be a traceback fails the test."""

    def run(*arguments, stdin=None, code=0):
        if getattr(request, "param", "") == "warm" and arguments and arguments[0] in _SHORT_COMMANDS:
            done = request.getfixturevalue("run_warm")(list(map(str, arguments)), stdin)
            assert (done.code, "Traceback" in done.err) == (code, False), done.err
            return done
        result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return Run(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session")
def _other_model(tmp_path_factory):
    return embedding_models.build(tmp_path_factory.mktemp("other-model")), tmp_path_factory.mktemp("copies")


@pytest.fixture
def other_model(_other_model, monkeypatch):
    """The folder of a tiny embedding model. All tests share its ONNX copy."""
    model, copies = _other_model
    embedding_models.keep_copies_in(copies, monkeypatch)
    return model


@pytest.fixture
def new_default(other_model, monkeypatch):
    """Makes the tiny model that of a new store."""
    monkeypatch.setattr("camer.memory.settings.DEFAULT_EMBEDDER", other_model)
    monkeypatch.setitem(DOWNLOAD_MEGABYTES, other_model, 7)
    return other_model
