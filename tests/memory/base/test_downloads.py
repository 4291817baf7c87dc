import hashlib
import json
import os
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from processes import wait_until

WEIGHTS, COMMIT = random.Random(0).randbytes(3_000_000), "a" * 40
PROGRAM = """from camer.memory.base.downloads import fetch_weights; from huggingface_hub import hf_hub_download
fetch_weights("made/up"); print(hf_hub_download("made/up", "model.safetensors"))"""


class Hub(BaseHTTPRequestHandler):
    """Its first download stalls half way."""

    def do_HEAD(self, status=200, length=3_000_000):
        self.send_response(status)
        for name, value in {"ETag": hashlib.sha256(WEIGHTS).hexdigest(), "X-Repo-Commit": COMMIT}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def do_GET(self):
        if "/resolve/" not in self.path:
            body = json.dumps(
                {"id": "made/up", "sha": COMMIT, "siblings": [{"rfilename": "model.safetensors"}]}
            ).encode()
            self.do_HEAD(length=len(body))
            return self.wfile.write(body)
        self.server.starts.append(start := int(self.headers.get("Range", "bytes=0-")[6:-1]))
        self.do_HEAD(206, len(WEIGHTS) - start)
        self.wfile.write(WEIGHTS[start:] if start else WEIGHTS[:1_500_000])
        return start or self.server.killed.wait(120)


def test_a_download_says_its_size_and_goes_on_where_it_was_killed(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.starts, hub.killed = [], threading.Event()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        own = {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_CACHE": str(tmp_path),
            "HF_HOME": str(tmp_path),
        }
        options = {"env": os.environ | own | {"HF_HUB_OFFLINE": "0"}, "text": True, "stderr": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", PROGRAM], **options) as first:
            assert first.stderr.readline() == "made/up: 0 of 3 MB\n"
            wait_until(lambda: any(each.stat().st_size > 10**6 for each in tmp_path.rglob("*.partial")))
            first.kill()
        hub.killed.set()
        second = subprocess.run([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, check=True, **options)
        hub.shutdown()
    assert (tmp_path / second.stdout.strip()).read_bytes() == WEIGHTS and not list(tmp_path.rglob("*.partial"))
    assert len(hub.starts) == 2 and hub.starts[1] > 10**6
