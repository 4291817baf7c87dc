import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from camer.agent.models.catalog import doubt_about
from camer.agent.settings.fields import ModelSettings

LISTS = {
    "/v1/models": {"data": [{"id": "qwen3", "max_model_len": 32768}]},
    "/api/tags": {"models": [{"name": "llama3.2:latest"}, {"name": "gemma3:4b"}]},
}


class Lists(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200 if self.path in LISTS else 404)
        self.end_headers()
        self.wfile.write(json.dumps(LISTS.get(self.path)).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def address(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Lists) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OLLAMA_API_BASE", url := f"http://127.0.0.1:{server.server_port}")
        yield url
        server.shutdown()


def test_models_come_from_keys_and_local_servers(camer, address, monkeypatch):
    monkeypatch.setenv("CAMER_API_BASE", f"{address}/v1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    listed = {each.pop("name"): each for each in camer("models", "--json").json}
    assert listed["openai/qwen3"] == {"window": 32768, "input_price": None, "output_price": None}
    assert listed["anthropic/claude-haiku-4-5"] == {"window": 200_000, "input_price": 1, "output_price": 5}
    assert {name.split("/")[0] for name in listed} == {"openai", "ollama", "anthropic", "embedded"}
    assert "unknown" in camer("models", "QWEN").out


def test_a_server_with_no_list_is_named_and_the_rest_are_shown(camer, address, monkeypatch):
    monkeypatch.setenv("CAMER_API_BASE", f"{address}/elsewhere")
    run = camer("models")
    assert "status 404" in run.err and "ollama/gemma3:4b" in run.out


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("anthropic/claude-haiku-4-5", None),
        ("anthropic/claude-hiaku-4-5", "anthropic/claude-haiku-4-5"),
        ("ollama/llama3.2:latest", None),
        ("ollama/lama3.2", "ollama/llama3.2"),
        ("embedded", None),
    ],
)
def test_an_unknown_name_is_doubted(address, name, meant):
    doubt = doubt_about(ModelSettings(model=name))
    assert meant in doubt if meant else doubt is None


def test_a_server_with_no_list_leaves_the_catalogue_to_go_by(address):
    doubts = [doubt_about(ModelSettings(model=f"openai/gpt-4o-{size}", api_base=address)) for size in ("mini", "mimi")]
    assert doubts[0] is None and "gpt-4o-mini" in doubts[1]
