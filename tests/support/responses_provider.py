"""A scripted server of OpenAI's Responses protocol. Each reply begins with a reasoning item."""

import json

from provider import Fail, Handler, Provider


class Responses(Provider):
    def __init__(self):
        super().__init__(_Handler)


class _Handler(Handler):
    def do_POST(self):
        provider = self.server.provider
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        provider.requests.append(request)
        ids = [item.get("id", "") for item in request["input"]]
        if any(each.startswith("msg_") and each.replace("msg_", "rs_") not in ids for each in ids):
            return self._fail(Fail(400, "A message was provided without its required 'reasoning' item."))
        number, text = len(provider.requests), {"type": "output_text", "text": provider.otherwise, "annotations": []}
        output = [
            {"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": f"sealed {number}"},
            {"type": "message", "id": f"msg_{number}", "role": "assistant", "status": "completed", "content": [text]},
        ]
        begun = {"id": f"resp_{number}", "object": "response", "created_at": 1, "model": "m", "output": []}
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        response = begun | {"status": "completed", "output": output, "usage": usage}
        if not request.get("stream"):
            body = json.dumps(response).encode()
            self._head(200, {"Content-Type": "application/json", "Content-Length": len(body)})
            return self.wfile.write(body)
        self._head(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        self._send("created", response=begun)
        for index, item in enumerate(output):
            self._send(
                "output_item.added", output_index=index, item=item | ({"content": []} if "content" in item else {})
            )
            for part in item.get("content", ()):
                place = {"output_index": index, "item_id": item["id"], "content_index": 0}
                self._send("content_part.added", part=part | {"text": ""}, **place)
                self._send("output_text.delta", delta=part["text"], **place)
            self._send("output_item.done", output_index=index, item=item)
        self._send("completed", response=response)
        return self._chunk(b"")

    def _send(self, kind, **fields):
        self._chunk(f"event: response.{kind}\ndata: {json.dumps({'type': f'response.{kind}', **fields})}\n\n".encode())
