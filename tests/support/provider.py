"""A scripted OpenAI-compatible server on loopback: the only part that tests replace."""

import json
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    """(name, arguments) pairs. Arguments that are a string are sent as they are."""
    finish: str = "stop"
    usage: dict | None = field(default_factory=lambda: USAGE)
    ending: str = "done"
    """done, or what happens after the text: break, close, stall or drip."""
    deltas: list | None = None
    """A number among them is a pause, in seconds."""


@dataclass
class Fail:
    status: int
    message: str
    headers: dict = field(default_factory=dict)
    details: list | None = None
    """As Google's errors have them."""


def call(name, /, **arguments):
    return Say(calls=[(name, arguments)])


class Provider:
    def __init__(self, handler=None):
        self.requests = []
        self.embedded = []
        self.times = []
        self.headers = []
        self.replies = []
        self.hang_ups = 0
        self.otherwise = "Noted."
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler or Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def script(self, *replies):
        """Each is text, Say, Fail, or a function from the request to one of those."""
        self.replies += replies

    def prompt(self, index=-1):
        return "\n".join(str(message.get("content") or "") for message in self.requests[index]["messages"])

    def tool_results(self, index=-1):
        return [message["content"] for message in self.requests[index]["messages"] if message["role"] == "tool"]

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def unanswered_calls(request):
    """Real providers refuse a history in which a tool call has no result, or a result no call."""
    asked = [each["id"] for message in request["messages"] for each in message.get("tool_calls") or ()]
    answered = [message.get("tool_call_id") for message in request["messages"] if message["role"] == "tool"]
    return set(asked) ^ set(answered)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        provider = self.server.provider
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/embeddings"):
            return self._embeddings(request)
        if not self.path.endswith("/chat/completions"):
            return self._fail(Fail(404, "no such route"))
        provider.requests.append(request)
        provider.times.append(time.monotonic())
        provider.headers.append(dict(self.headers))
        reply = provider.replies.pop(0) if provider.replies else provider.otherwise
        reply = reply(request) if callable(reply) else reply
        if unanswered_calls(request):
            reply = Fail(400, "each call needs exactly one result")
        try:
            if isinstance(reply, Fail):
                return self._fail(reply)
            return self._stream(reply) if request.get("stream") else self._whole(reply)
        except (BrokenPipeError, ConnectionResetError):
            provider.hang_ups += 1
            self.close_connection = True

    def _fail(self, failure):
        details = {"code": failure.status, "details": failure.details} if failure.details else {}
        body = json.dumps({"error": {"message": failure.message, **details}}).encode()
        self._head(failure.status, {"Content-Type": "application/json", "Content-Length": len(body), **failure.headers})
        self.wfile.write(body)

    def _embeddings(self, request):
        self.server.provider.embedded.append(request)
        data = [{"index": index, "embedding": [len(text), 0.5]} for index, text in enumerate(request["input"])]
        body = json.dumps({"data": data, "usage": {"prompt_tokens": 1_000, "total_tokens": 1_000}}).encode()
        self._head(200, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)

    def _whole(self, reply):
        reply = Say(reply) if isinstance(reply, str) else reply
        if reply.ending == "stall" and not self.connection.recv(1):
            raise ConnectionResetError
        calls = [
            {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for index, (name, arguments) in enumerate(reply.calls)
        ]
        message = {"role": "assistant", "content": reply.text or None} | ({"tool_calls": calls} if calls else {})
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if calls else reply.finish}
        body = json.dumps(
            {
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": "m",
                "choices": [choice],
                "usage": reply.usage,
            }
        ).encode()
        self._head(200, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)

    def _stream(self, reply):
        provider = self.server.provider
        reply = Say(reply) if isinstance(reply, str) else reply
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for delta in reply.deltas or _deltas(reply, len(provider.requests)):
            if isinstance(delta, float):
                provider.closing.wait(delta)
            else:
                self._event([{"index": 0, "delta": delta}])
        while reply.ending in ("stall", "drip") and not provider.closing.wait(0.05):
            if reply.ending == "drip":
                self._event([{"index": 0, "delta": {"content": "and "}}])
        if reply.ending == "done":
            finish = "tool_calls" if reply.calls and reply.finish == "stop" else reply.finish
            self._event([{"index": 0, "delta": {}, "finish_reason": finish}])
            if reply.usage:
                self._event([], usage=reply.usage)
            self._chunk(b"data: [DONE]\n\n")
        if reply.ending in ("done", "close"):
            self._chunk(b"")
        self.close_connection = True

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _event(self, choices, **more):
        event = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices, **more}
        self._chunk(f"data: {json.dumps(event)}\n\n".encode())

    def _chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))


def _deltas(reply, request_number):
    yield {"role": "assistant", "content": ""}
    size = max(7, len(reply.text) // 40)
    for start in range(0, len(reply.text), size):
        yield {"content": reply.text[start : start + size]}
    for index, (name, arguments) in enumerate(reply.calls):
        written = arguments if isinstance(arguments, str) else json.dumps(arguments)
        head = {"index": index, "id": f"call_{request_number}_{index}", "type": "function"}
        yield {"tool_calls": [head | {"function": {"name": name, "arguments": written[:5]}}]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": written[5:]}}]}
