"""Made-up sessions of coding agents. Each writes its client's transcript, and calls the hooks as that client does."""

import hashlib
import json
import re
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from coding import NAMES, CodingAgent


class Played:
    def __init__(self, camer, session="one", folder="shop", hooks=True):
        self.session, self.folder, self.hooks = session, Path(folder).resolve(), hooks
        self.file = self._path().resolve()
        self.file.parent.mkdir(parents=True, exist_ok=True)
        self.agent = CodingAgent(camer, self.client, session, folder, transcript_path=str(self.file))
        self._ids, self._prompt, self._said = (f"{session}-{n}" for n in count()), "", []
        self._open()

    def prompt(self, sent, written=None):
        """`sent` is what the hook is told, and `written` what the transcript has, if that differs."""
        context = self.agent.event(NAMES[self.client][0], prompt=sent) if self.hooks else ""
        self._prompt, self._said = sent, []
        self._user(written or sent)
        return context

    def says(self, text):
        self._said.append(text)
        self._assistant(text)

    def replies(self, text):
        self.says(text)
        fields = {"last_assistant_message": text}
        if self.client == "gemini":
            fields = {"prompt": self._prompt, "prompt_response": "\n".join(self._said)}
        if self.hooks:
            assert self.agent.event(NAMES[self.client][1], **fields) == ""

    def turn(self, prompt, reply):
        context = self.prompt(prompt)
        self.replies(reply)
        return context

    def write(self, line):
        with self.file.open("a", encoding="utf-8") as file:
            file.write(json.dumps({"timestamp": datetime.now(UTC).isoformat(), **line}) + "\n")

    def _open(self):
        self.file.touch()


class ClaudeCode(Played):
    client, home, _last = "claude-code", ".claude", None

    def edits(self, path, content):
        self.calls("Write", {"file_path": str(self.folder / path), "content": content}, "The file is written.")

    def runs(self, command, output, code=0):
        self.calls("Bash", {"command": command}, output, is_error=bool(code))

    def asks(self, question, answer):
        given = {"questions": [{"question": question}]}
        self.calls("AskUserQuestion", given, "User has answered.", details={"answers": {question: answer}})

    def is_refused(self, words):
        refusal = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
        told = f"{refusal}To tell you how to proceed, the user said:\n{words}"
        self.calls("Edit", {"file_path": str(self.folder / "refused.py")}, told, is_error=True)

    def calls(self, name, given, output, is_error=False, details=None):
        call = next(self._ids)
        self._assistant([{"type": "tool_use", "id": call, "name": name, "input": given}])
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": is_error}
        self.line("user", message={"content": [result]}, toolUseResult=details)

    def queues(self, text):
        self.write({"type": "queue-operation", "operation": "enqueue", "content": text, "sessionId": self.session})

    def plans(self, plan):
        sent = f"Implement the following plan:\n\n{plan}"
        if self.hooks:
            self.agent.event("UserPromptSubmit", prompt=sent)
        self.line("user", message={"content": sent}, planContent=plan)

    def line(self, kind, **fields):
        place = {"uuid": next(self._ids), "parentUuid": self._last, "sessionId": self.session, "cwd": str(self.folder)}
        self.write({"type": kind, **place, **fields})
        self._last = place["uuid"]

    def _path(self):
        return Path(".claude/projects", re.sub("[^A-Za-z0-9]", "-", str(self.folder)), f"{self.session}.jsonl")

    def _user(self, text):
        self.line("user", message={"role": "user", "content": text})

    def _assistant(self, content):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        self.line("assistant", message={"id": next(self._ids), "role": "assistant", "content": blocks})


class Codex(Played):
    client, home = "codex", ".codex"

    def edits(self, path, content):
        patch = f"*** Begin Patch\n*** Update File: {self.folder / path}\n+{content}\n*** End Patch"
        self._calls("custom_tool_call", {"name": "apply_patch", "input": patch}, "Success. Updated the files.")

    def runs(self, command, output, code=0):
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        self._calls("function_call", call, f"Process exited with code {code}\nOutput:\n{output}")

    def asks(self, question, answer):
        given = json.dumps({"questions": [{"id": "first_one", "question": question}]})
        told = json.dumps({"answers": {"first_one": {"answers": [answer]}}})
        self._calls("function_call", {"name": "request_user_input", "arguments": given}, told)

    def _calls(self, kind, call, output):
        key = {"call_id": next(self._ids)}
        self.write({"type": "response_item", "payload": {"type": kind, **key, **call}})
        self.write({"type": "response_item", "payload": {"type": f"{kind}_output", **key, "output": output}})

    def _path(self):
        return Path(f".codex/sessions/2026/01/02/rollout-{self.session}.jsonl")

    def _open(self):
        self.write({"type": "session_meta", "payload": {"id": self.session, "cwd": str(self.folder)}})

    def _user(self, text):
        self._item("UserMessage", "text", text)

    def _assistant(self, text):
        self._item("AgentMessage", "Text", text)

    def _item(self, kind, block, text):
        item = {"type": kind, "id": next(self._ids), "content": [{"type": block, "text": text}]}
        self.write({"type": "event_msg", "payload": {"type": "item_completed", "item": item}})


class Gemini(Played):
    client, home = "gemini", ".gemini"

    def edits(self, path, content):
        self._calls("write_file", {"file_path": str(self.folder / path), "content": content}, "Written.")

    def runs(self, command, output, code=0):
        self._calls("run_shell_command", {"command": command}, f"Output: {output}" + f"\nExit Code: {code}" * code)

    def asks(self, question, answer):
        self._calls("ask_user", {"questions": [{"question": question}]}, json.dumps({"answers": {"0": answer}}))

    def _calls(self, name, given, output):
        result = [{"functionResponse": {"response": {"output": output}}}]
        call = {"name": name, "args": given, "status": "success", "result": result}
        self.write({"id": next(self._ids), "type": "gemini", "content": "", "toolCalls": [call]})

    def _path(self):
        return Path(f".gemini/tmp/{self.folder.name}/chats/session-{self.session}.jsonl")

    def _open(self):
        (self.file.parent.parent / ".project_root").write_text(str(self.folder))
        self.write({"sessionId": self.session, "projectHash": hashlib.sha256(bytes(self.folder)).hexdigest()})

    def _user(self, text):
        self.write({"id": next(self._ids), "type": "user", "content": [{"text": text}]})

    def _assistant(self, text):
        self.write({"id": next(self._ids), "type": "gemini", "content": text})


PLAYERS = (ClaudeCode, Codex, Gemini)
