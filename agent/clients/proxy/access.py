"""Checks a request's token, origin and size, before any route sees it."""

import hashlib
import ipaddress
import os
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ....memory import SettingsError
from ...settings.fields import ServerSettings
from .errors import Refusal, respond

LARGEST_BODY = 32_000_000

_OPEN_PATHS = ("/health", "/docs", "/openapi.json")
_SHORTEST_PUBLIC_TOKEN = 16


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def users_by_token(settings: ServerSettings, host: str) -> dict[bytes, str]:
    """Map each token's hash to its user. With hashes, the time that a look-up takes tells nothing about a token."""
    users: dict[bytes, str] = {}
    for written, user in settings.serve_tokens.items():
        token = os.environ.get(written[1:].strip("{}"), "") if written.startswith("$") else written
        if not token.strip():
            raise SettingsError(f"The token of '{user}' in serve_tokens is empty, or its variable is not set.")
        if len(token) < _SHORTEST_PUBLIC_TOKEN and not is_loopback(host):
            raise SettingsError(
                f"The token of '{user}' needs {_SHORTEST_PUBLIC_TOKEN} or more characters to face a network."
            )
        if users.setdefault(_hashed(token), user) != user:
            raise SettingsError(f"'{user}' has the same token as another user in serve_tokens.")
    if not users and not is_loopback(host):
        raise SettingsError(
            f"Anyone who can reach {host} could read your memories. Set serve_tokens, or leave out --host."
        )
    return users


class Access:
    def __init__(self, app: ASGIApp, users: Mapping[bytes, str], local_user: str, origins: Collection[str]) -> None:
        self._app = app
        self._users = users
        self._local_user = local_user
        self._origins = origins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            scope["user"] = self._user(headers, scope["path"])
            waiting = [await _whole_body(headers, receive)]
        except Refusal as refusal:
            return await respond(Request(scope), refusal)(scope, receive, send)

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        return await self._app(scope, replay, send)

    def _user(self, headers: Headers, path: str) -> str | None:
        if not self._users:
            # A web page can make a browser call localhost, but cannot choose these two headers.
            host, origin = headers.get("host", "").lower(), headers.get("origin", "//localhost").lower()
            is_ours = _is_local(f"//{host}") or host in self._origins or host.rpartition(":")[0] in self._origins
            if not (is_ours and (_is_local(origin) or ("://" in origin and origin in self._origins))):
                raise Refusal(403, "Without serve_tokens, only programs on this machine are served, and serve_origins.")
            return self._local_user
        scheme, _, token = headers.get("authorization", "").partition(" ")
        given = (token if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        if (user := next(filter(None, map(self._users.get, map(_hashed, given))), None)) or path in _OPEN_PATHS:
            return user
        raise Refusal(401, "Give one of the config's serve_tokens as the API key.", "invalid_api_key")


async def _whole_body(headers: Headers, receive: Receive) -> Message:
    body, announced = bytearray(), int(headers.get("content-length") or 0)
    while max(announced, len(body)) <= LARGEST_BODY:
        if (message := await receive())["type"] != "http.request":
            return message
        body += message.get("body", b"")
        if not message.get("more_body") and len(body) <= LARGEST_BODY:
            return {"type": "http.request", "body": bytes(body)}
    raise Refusal(413, f"The body is over the limit of {LARGEST_BODY // 10**6} MB.")


def _is_local(url: str) -> bool:
    try:
        return is_loopback(urlsplit(url).hostname)
    except ValueError:
        return False


def _hashed(token: str) -> bytes:
    return hashlib.sha256(token.strip().encode(errors="replace")).digest()
