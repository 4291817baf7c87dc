import json
import signal
import subprocess

import pytest
from processes import PATIENCE, spawn


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT, None])
def test_the_mcp_server_ends_on_a_signal_or_when_its_input_does(how):
    with spawn("mcp", stdin=subprocess.PIPE) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["id"] == 1
        if how:
            server.send_signal(how)
        else:
            server.stdin.close()
        assert server.wait(PATIENCE) == (130 if how else 0)
        assert "Traceback" not in server.stderr.read()
