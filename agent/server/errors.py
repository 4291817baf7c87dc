"""Every fault as OpenAI's API would put it."""

import logging
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from ...memory import CamerError, EmbeddingError, InputError, StoreError, StoreUnavailable, storable
from ..errors import LimitReached, ModelError, TooLong
from ..models.faults import NoQuota, Transient

HANDLED = (CamerError, HTTPException, RequestValidationError, Exception)

_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Refusal(CamerError):
    def __init__(self, status: int, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def respond(_: Request | None, error: Exception) -> JSONResponse:
    status, body = describe(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if isinstance(error, Transient) and error.wait is not None:
        headers["Retry-After"] = f"{error.wait:.0f}"
    return JSONResponse(body, status, headers)


def describe(error: Exception) -> tuple[int, dict[str, Any]]:
    status, message, code = _classified(error)
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return status, {"error": {"message": storable(message), "type": kind, "param": None, "code": code}}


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
