"""Turns whatever litellm raised into a cause, a next step, and whether trying again can help."""

import ast
import contextlib
import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any

from ...memory import shorten
from ..errors import ModelError, TooLong


class Transient(ModelError):
    """Worth another try, after `wait` seconds if the provider named a time."""

    def __init__(self, cause: str, advice: str, wait: float | None = None) -> None:
        super().__init__(f"{cause}\n{advice}")
        self.cause = cause
        self.wait = wait


class ToolsRejected(ModelError):
    """The model can chat, but takes no tools."""


# Providers share no error codes for these, so their wording is all there is to go by.
_OVERFLOW = re.compile(
    r"context|too (long|large|big|many tokens)|(exceed|maximum|limit|reduce).{0,60}(token|length|size|window)"
    r"|(token|length|size).{0,60}(exceed|limit|must be <|greater than)",
    re.I,
)
_NO_TOOLS = re.compile(
    r"(support|allow|enable|recogni[sz]|unknown|unexpected|permit|requires|no endpoints).*(tool|function)"
    r"|(tool|function).*(support|allow|enable|permit|requires|available|implemented)",
    re.I,
)
_NO_QUOTA = re.compile(r"insufficient.quota|billing|credit|balance|exceeded your current quota", re.I)
_NO_KEY = re.compile(r"api.key|credentials", re.I)
_NO_MODEL = re.compile(r"model.{0,80}(not found|not exist|not a valid)|(invalid|unknown|no such) model", re.I)
_WRAPPING = re.compile(r"^(\s*(litellm\.)?\w*(Error|Exception)\b\s*[:-]\s*|Error code: \d+ - )+")
_JSON_MESSAGE = re.compile(r"""["'](?:message|error)["']\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")


def explain(error: Exception, *, model: str, address: str | None, key: str, streaming: bool) -> ModelError:
    """`key` names the environment variable that this provider reads its key from."""
    chain = list(_causes(error))
    kinds = {kind.__name__ for each in chain for kind in type(each).__mro__}
    status: int = getattr(error, "status_code", None) or 0
    said = _providers_words(getattr(error, "original_exception", None) or error)
    server = address or f"the provider of {model}"

    if kinds & {"TimeoutError", "Timeout", "TimeoutException", "APITimeoutError"} and "ConnectTimeout" not in kinds:
        return stalled(model)
    if kinds & {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError"}:
        return ModelError(
            f"Cannot connect to {server}: {shorten(str(chain[-1]), 120)}.\n"
            "Check that the server is running and that the network and api_base are right."
        )
    if status == 401 or (_NO_KEY.search(said) and status != 429):
        return ModelError(f"The API key for {model} is missing or was refused: {said}.\nSet {key} to a valid key.")
    if status == 402 or (status in (400, 403, 429) and _NO_QUOTA.search(f"{error}") and _wait(chain) is None):
        return ModelError(f"The quota for {model} is used up: {said}.\nAdd credit, or choose another model with -m.")
    if status == 429:
        return Transient(f"{model} hit a rate limit (429): {said}.", "Wait a little and try again.", _wait(chain))
    if "ContextWindowExceededError" in kinds or status == 413 or (status in (400, 422) and _OVERFLOW.search(said)):
        return TooLong(said)
    if status in (400, 404, 422, 500, 501) and _NO_TOOLS.search(said) and not streaming:
        return ToolsRejected(f"{model} takes no tools: {said}.\nChoose another model with -m.")
    if status == 404 or _NO_MODEL.search(said):
        return ModelError(
            f"The model {model} was not found: {said}.\nCheck its name and api_base, or change it with -m."
        )
    if streaming:
        return Transient(f"The reply from {model} broke off: {said}.", "Try again.")
    if status >= 500:
        cause = f"The server of {model} failed ({status}): {said}."
        return Transient(cause, "Try again later, or choose another model with -m.", _wait(chain))
    return ModelError(f"The request to {model} was refused: {said}.\nCheck the settings with: camer doctor")


def stalled(model: str) -> ModelError:
    return ModelError(
        f"The reply from {model} stalled and timed out.\nTry again, or raise stall_timeout or reply_timeout."
    )


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(12):
        if error is None:
            return
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__


def _providers_words(error: BaseException) -> str:
    text = str(getattr(error, "message", None) or error).partition("Traceback (most recent")[0]
    if quoted := _JSON_MESSAGE.search(text):
        with contextlib.suppress(ValueError, SyntaxError):
            text = ast.literal_eval(quoted[1])
    return shorten(_WRAPPING.sub("", text), 240).rstrip(". ") or type(error).__name__


def _wait(chain: list[BaseException]) -> float | None:
    """Retry-After, which is a number of seconds or a date."""
    for error in chain:
        response: Any = getattr(error, "response", None)
        for headers in (getattr(error, "litellm_response_headers", None), getattr(response, "headers", None)):
            if headers and (value := headers.get("retry-after")):
                with contextlib.suppress(ValueError):
                    return max(0.0, float(value))
                with contextlib.suppress(ValueError):
                    return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
