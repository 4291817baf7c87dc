"""A scripted server of Anthropic's protocol. It binds thinking blocks and caches prefixes by Claude's rules."""

import hashlib
import json
from dataclasses import dataclass

from provider import Fail, Handler, Provider, Say

CLAUDE = "anthropic/claude-opus-5-5"
BETA = "thinking-binding-controls-2026-08-01"
STALE = "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
LOOK_BACK = 20


@dataclass
class Refuse:
    explanation: str | None = None


@dataclass
class Ponder:
    """Only pings for this many seconds, then the text."""

    seconds: float
    text: str


class Claude(Provider):
    """Its tokens are blocks: each tool, each part of the system prompt and each part of a message counts 100."""

    def __init__(self):
        super().__init__(_Handler)
        self.url = self.url.removesuffix("/v1")
        self.rejections = []
        self.thoughts_read = []
        """For each answered request, how many of its thinking blocks the model got to see."""
        self.usages = []
        self.cache = set()
        self.iterations = None
        """What its replies have as `usage.iterations`."""


def blocks(request):
    system = request.get("system") or []
    found = [("tool", tool) for tool in request.get("tools") or ()]
    for message in [{"role": "system", "content": system}, *request["messages"]]:
        content = message["content"]
        parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
        found += [(message["role"], part) for part in parts]
    return found


def thoughts(request):
    return [block for _, block in blocks(request) if block.get("type") == "thinking"]


def marks(request):
    return [block["cache_control"] for _, block in blocks(request) if "cache_control" in block]


def _digest(prefix):
    unmarked = [(role, {k: v for k, v in block.items() if k != "cache_control"}) for role, block in prefix]
    return hashlib.sha256(json.dumps(unmarked, sort_keys=True).encode()).hexdigest()


class _Rejected(Exception):
    pass


class _Handler(Handler):
    def do_POST(self):
        claude = self.server.provider
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        claude.requests.append(request)
        claude.headers.append(dict(self.headers))
        try:
            read = self._read(request)
        except _Rejected as rejection:
            claude.rejections.append(str(rejection))
            return self._fail(Fail(400, str(rejection)))
        reply = claude.replies.pop(0) if claude.replies else claude.otherwise
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Fail):
            return self._fail(reply)
        claude.thoughts_read.append(sum(block.get("type") == "thinking" for _, block in read))
        claude.usages.append(usage := self._cached(read))
        content, ending = _answer(reply, _digest(read), len(claude.requests))
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
        if request.get("stream"):
            try:
                return self._events(message, content, ending, getattr(reply, "seconds", 0))
            except (BrokenPipeError, ConnectionResetError):
                claude.hang_ups += 1
                self.close_connection = True
                return None
        body = json.dumps(message | {"content": content, "usage": usage | self._iterations()} | ending).encode()
        self._head(200, {"Content-Type": "application/json", "Content-Length": len(body)})
        return self.wfile.write(body)

    def _iterations(self):
        return {"iterations": listed} if (listed := self.server.provider.iterations) else {}

    def _read(self, request):
        """The blocks that reach the model. A stale thought takes all later ones with it."""
        lives = [mark.get("ttl", "5m") for mark in marks(request)]
        if len(lives) > 4 or lives != sorted(lives):
            raise _Rejected("At most 4 blocks may have cache_control, and a ttl of 1h cannot follow one of 5m.")
        binding = request.get("thinking", {}).get("block_binding", {})
        if binding and BETA not in self.headers.get("anthropic-beta", ""):
            raise _Rejected("thinking.block_binding: Extra inputs are not permitted")
        read, dropping = [], False
        for role, block in blocks(request):
            if block.get("type") == "thinking" and (dropping or block["signature"] != _digest(read)):
                if binding.get("prefix_mismatch_behavior") != "drop_block":
                    raise _Rejected(STALE)
                dropping = True
            else:
                read.append((role, block))
        return read

    def _cached(self, read):
        cache = self.server.provider.cache
        ends = [index + 1 for index, (_, block) in enumerate(read) if "cache_control" in block]
        tried = [size for end in ends for size in range(max(1, end - LOOK_BACK + 1), end + 1)]
        hit = max((size for size in tried if _digest(read[:size]) in cache), default=0)
        cache.update(_digest(read[:end]) for end in ends)
        written = max(ends, default=0) - hit
        return {
            "cache_read_input_tokens": 100 * hit,
            "cache_creation_input_tokens": 100 * written,
            "input_tokens": 100 * (len(read) - hit - written),
            "output_tokens": 10,
        }

    def _events(self, message, content, ending, seconds):
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self._send("message_start", message=message | {"content": []})
        for _ in range(int(seconds * 10)):
            self.server.provider.closing.wait(0.1)
            self._send("ping")
        for index, block in enumerate(content):
            start, deltas = _pieces(block)
            self._send("content_block_start", index=index, content_block=block | start)
            for delta in deltas:
                self._send("content_block_delta", index=index, delta=delta)
            self._send("content_block_stop", index=index)
        self._send("message_delta", delta=ending, usage={"output_tokens": 10} | self._iterations())
        self._send("message_stop")
        self._chunk(b"")

    def _send(self, kind, **fields):
        self._chunk(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())


def _answer(reply, signature, number):
    if isinstance(reply, Refuse):
        return [], {"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": reply.explanation}}
    reply = reply if isinstance(reply, Say) else Say(getattr(reply, "text", reply))
    content = [{"type": "thinking", "thinking": f"Thought {number}.", "signature": signature}]
    content += [{"type": "text", "text": reply.text}] if reply.text else []
    for index, (name, arguments) in enumerate(reply.calls):
        content.append({"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": arguments})
    return content, {"stop_reason": "tool_use" if reply.calls else "end_turn"}


def _pieces(block):
    if block["type"] == "text":
        return {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
    if block["type"] == "tool_use":
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    deltas = [{"type": f"{name}_delta", name: block[name]} for name in ("thinking", "signature")]
    return {"thinking": "", "signature": ""}, deltas
