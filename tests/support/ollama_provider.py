"""A scripted server of Ollama's protocol. As Ollama does, it cuts a long prompt in silence unless told not to."""

import json

from provider import Handler, Provider

TOO_LONG = "the prompt is longer than the context length currently available to the model; shorten the prompt"


class Ollama(Provider):
    def __init__(self):
        super().__init__(_Handler)
        self.url = self.url.removesuffix("/v1")
        self.window = 131_072
        """The model's own. With None, the server does not say."""
        self.tokens_per_word = 1
        self.cut = 0

    def windows(self):
        return [request["options"]["num_ctx"] for request in self.requests]


class _Handler(Handler):
    def do_POST(self):
        ollama = self.server.provider
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/api/show":
            facts = {"llama.vision.context_length": 77, "llama.context_length": ollama.window}
            return self._lines(200, {"model_info": facts}) if ollama.window else self._lines(404, {"error": "no model"})
        ollama.requests.append(request)
        tokens = len(ollama.prompt().split()) * ollama.tokens_per_word
        if tokens >= min(request["options"]["num_ctx"], ollama.window or 2**40):
            if request.get("truncate") is request.get("shift") is False:
                return self._lines(400, {"error": TOO_LONG})
            ollama.cut += 1
        said = {"model": "m", "created_at": "", "message": {"role": "assistant", "content": ollama.otherwise}}
        ending = {"done": True, "done_reason": "stop", "prompt_eval_count": tokens, "eval_count": 3}
        if not request["stream"]:
            return self._lines(200, said | ending)
        return self._lines(
            200, said | {"done": False}, said | {"message": {"role": "assistant", "content": ""}} | ending
        )

    def _lines(self, status, *lines):
        body = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        self._head(status, {"Content-Type": "application/x-ndjson", "Content-Length": len(body)})
        self.wfile.write(body)
