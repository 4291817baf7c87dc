"""Lets in only the browser that opened the printed address."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # with no-referrer, our own forms would name no Origin
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_LOCKED = "Open the address that camer ui printed. It works once: for another, start camer ui again."


def new_root() -> str:
    """Return a secret path to serve under. A browser sends a cookie to all of a host's ports, but only on its path."""
    return f"/{secrets.token_urlsafe(12)}"


class Gate:
    def __init__(self, app: ASGIApp, port: int, root: str) -> None:
        self._app, self._root = app, root
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}
        self._token: str | None = secrets.token_urlsafe(32)
        self._cookie = f"camer-{secrets.token_hex(8)}"  # a page on another port could shadow a known name
        self._secret = secrets.token_urlsafe(32)
        self.address = f"http://{HOST}:{port}/?token={self._token}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, send_guarded)

    def _own_answer(self, request: Request) -> Response | None:
        """Return a refusal or the redirect after signing in, or None to let the request through."""
        host, origin = request.headers.get("host"), request.headers.get("origin")
        is_ours = origin == f"http://{host}" or (origin is None and request.method in ("GET", "HEAD"))
        if host not in self._hosts or not is_ours:
            return PlainTextResponse("This request came from another site.", 403)
        if request.method == "GET" and _matches(request.query_params.get("token"), self._token):
            self._token = None
            response = RedirectResponse(f"{self._root}/", 303)
            # Strict would hold it back on arrival from the launcher's file.
            response.set_cookie(self._cookie, self._secret, path=f"{self._root}/", httponly=True, samesite="lax")
            return response
        return None if _matches(request.cookies.get(self._cookie), self._secret) else PlainTextResponse(_LOCKED, 403)


def _matches(given: str | None, secret: str | None) -> bool:
    return bool(given and secret and secrets.compare_digest(given.encode(errors="replace"), secret.encode()))
