"""Turns any error into the status and body that the called API would give."""

import logging
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ....memory import CamerError, EmbeddingError, InputError, StoreError
from ....memory.base.errors import StoreUnavailable
from ....memory.base.text import storable
from ...errors import LimitReached, ModelError, TooLong
from ...models.faults import NoQuota, Transient, upstream_header
from ...models.native import upstream_error

HANDLED = (CamerError, HTTPException, RequestValidationError, Exception)

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ANTHROPIC_TYPES = _TYPES | {404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}
_OVERLOADED = 529


class Refusal(CamerError):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def respond(request: Request, error: Exception) -> JSONResponse:
    is_anthropic = request.scope["path"].startswith("/v1/messages")
    status, body = describe_as_anthropic(error) if is_anthropic else describe(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, Transient) and error.wait is not None:
        headers["Retry-After"] = f"{error.wait:.0f}"
    if (should_retry := upstream_header(error, "x-should-retry")) in ("true", "false"):
        headers["x-should-retry"] = should_retry
    return JSONResponse(body, status, headers)


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    status, message, code = _classified(error)
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return status, {"error": {"message": storable(message), "type": kind, "param": None, "code": code}}


def describe_as_anthropic(error: Exception) -> tuple[int, dict[str, Any]]:
    """Word an error as Anthropic does. The upstream's own words are kept: Claude Code retries or compacts by them."""
    status, message, _ = _classified(error)
    if isinstance(error, TooLong) and "prompt is too long" not in message:
        message = f"prompt is too long: {message}"
    kind = _ANTHROPIC_TYPES.get(status, "invalid_request_error" if status < 500 else "api_error")
    said = {"type": kind, "message": storable(message)} | upstream_error(error)
    return _OVERLOADED if said["type"] == "overloaded_error" else status, {"type": "error", "error": said}


def _classified(error: Exception) -> tuple[int, str, str | None]:
    match error:
        case Refusal():
            return error.status, str(error), error.code
        case RequestValidationError():
            fault = error.errors()[0]
            return 400, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.", None
        case HTTPException():
            return error.status_code, error.detail, None
        case InputError():
            return 400, str(error), None
        case TooLong():
            return 400, str(error), "context_length_exceeded"
        case LimitReached():
            return 429, str(error), "insufficient_quota"
        case ModelError():
            status: int = getattr(error.__cause__, "status_code", None) or 0
            timed_out = isinstance(error.__cause__, TimeoutError)
            code = "insufficient_quota" if isinstance(error, NoQuota) else None
            return 504 if timed_out else status if 400 <= status < 500 else 502, str(error), code
        case StoreUnavailable():  # its own words name the database, which is no caller's business
            return 503, "The memory's database cannot be reached. Try again shortly.", "store_unavailable"
        case StoreError():
            logging.getLogger("camer").error("%s", error)
            return 500, "The memory's store failed. The server's log says why.", None
        case _:
            message = str(error) if isinstance(error, CamerError) else "Internal error."
            return 503 if isinstance(error, EmbeddingError) else 500, message, None
