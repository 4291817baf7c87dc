"""`camer serve`'s application on a real socket, in a thread of the test's process, where litellm is loaded already."""

import threading
from contextlib import contextmanager

import anthropic
import httpx
import openai

from camer.agent.clients.proxy.app import listening
from camer.agent.settings.loading import settings_from

MODEL = "openai/gpt-4o-mini"
ROUTES = ("/chat/completions", "/messages", "/responses")


class Served:
    def __init__(self, url):
        self.url = url
        self.http = httpx.Client(base_url=url, timeout=60, trust_env=False)

    def client(self, key="any"):
        return openai.OpenAI(base_url=self.url, api_key=key, max_retries=0)

    def anthropic(self, key="any"):
        return anthropic.Anthropic(base_url=self.url.removesuffix("/v1"), api_key=key, max_retries=0, timeout=60)

    def post(self, route, model, text="Hello there.", headers=None, **fields):
        """One message, in the form of any of the three APIs."""
        said = {"input": text} if route == "/responses" else {"messages": [{"role": "user", "content": text}]}
        needed = {"max_tokens": 99} if route == "/messages" else {}
        return self.http.post(route, json={"model": model} | said | needed | fields, headers=headers)

    def say(self, *texts, key="any", **parameters):
        """The texts are the user's and the assistant's in turn."""
        messages = [{"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)]
        return self.client(key).chat.completions.create(model=MODEL, messages=messages, **parameters)


@contextmanager
def served(**settings):
    with listening(settings_from(**settings), "127.0.0.1", 0) as (server, listener, url):
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Served(url)
        finally:
            server.should_exit = True
            thread.join()
