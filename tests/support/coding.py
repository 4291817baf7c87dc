"""A coding agent's side of the hooks, and git repositories for it to work in."""

import json
import subprocess
from pathlib import Path

NAMES = {"claude-code": ("UserPromptSubmit", "Stop"), "codex": ("UserPromptSubmit", "Stop")}
NAMES["gemini"] = ("BeforeAgent", "AfterAgent")


class CodingAgent:
    def __init__(self, camer, client="claude-code", session="one", folder="shop", **more):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self._camer, self._client = camer, client
        self._common = {"session_id": session, "cwd": str(Path(folder).resolve()), "transcript_path": None, **more}

    def event(self, name, **fields):
        event = json.dumps({"hook_event_name": name, **self._common, **fields})
        answer = self._camer("hook", self._client, stdin=event).json
        context = answer and answer["hookSpecificOutput"]["additionalContext"]
        assert answer in ({}, {"hookSpecificOutput": {"hookEventName": name, "additionalContext": context}})
        return context or ""

    def start(self, source="startup"):
        return self.event("SessionStart", source=source)

    def turn(self, prompt, reply="Done."):
        before, after = NAMES[self._client]
        context, is_gemini = self.event(before, prompt=prompt), self._client == "gemini"
        fields = {"prompt": prompt, "prompt_response": reply} if is_gemini else {"last_assistant_message": reply}
        assert reply is None or self.event(after, **fields) == ""
        return context


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *arguments], check=True, capture_output=True)


def repository(name):
    (folder := Path(name).resolve()).mkdir(parents=True)
    git(folder, "init", "-b", "trunk")
    git(folder, "commit", "--allow-empty", "-m", "Begin")
    return folder
