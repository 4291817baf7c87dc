"""Turns whatever litellm raised into a cause, a next step, and whether trying again can help."""

import ast
import contextlib
import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime
from typing import Any

from ...memory.base.text import shorten
from ..errors import ModelError, TooLong


class Transient(ModelError):
    """A fault that is worth another try, after `wait` seconds if the provider named a time."""

    def __init__(self, cause: str, advice: str, wait: float | None = None) -> None:
        super().__init__(f"{cause}\n{advice}")
        self.cause = cause
        self.wait = wait
        self._advice = advice

    def __reduce__(self) -> tuple[type["Transient"], tuple[str, str, float | None]]:
        return type(self), (self.cause, self._advice, self.wait)


class NoQuota(ModelError):
    """Credit or a day's allowance is used up, so no retry helps."""


class ToolsRejected(ModelError):
    """The model can chat, but takes no tools."""


class MediaRejected(ModelError):
    """The model can chat, but did not take a picture or a PDF."""


# Providers share no error codes for these, so their wording is all there is to go by.
_OVERFLOW = re.compile(
    r"(exceed|maximum|(long|larg|great)er than|too (long|large)|overflow).{0,60}context.(length|window|size|limit)"
    r"|context.(length|window|size|limit).{0,60}(exceed|overflow|reached|is only|full|too small)"
    r"|\b(prompt|inputs?|request|messages?|conversation|context|payload|entity)( is| was| are)? too (long|large|big)"
    r"|\b(prompt|inputs?|request|messages?|total)\b.{0,40}(tokens?|length)\b"
    r".{0,60}(exceed|must be <|(long|great)er than)"
    r"|(exceed|longer than).{0,40}(token limit|(model|sequence|prompt|input).len|max.{0,20}(input|prompt) tokens)"
    r"|maximum (prompt|input) length|too many (\w+ )?tokens|reduce the length of the (messages|prompt|input)",
    re.I,
)
# litellm calls these an overflow, whichever field they are about.
_LONG_FIELD = re.compile(r"(?<!content|..\.text)': string too long")
# These quote a tool's own words, which can be any of those looked for here.
_BAD_SCHEMA = re.compile(r"schema|function_declarations|tools[.\[]\d", re.I)
_NO_TOOLS = re.compile(
    r"(support|allow|enable|recogni[sz]|unknown|unexpected|permit|requires|no endpoints).*(tool|function)"
    r"|(tool|function).*(support|allow|enable|permit|requires|available|implemented)",
    re.I,
)
_NO_MEDIA = re.compile(
    r"image|vision|multi.?modal|mmproj|\bpdf|\bfile|document|content.{0,40}(string|type)|(part|content) type", re.I
)
_NO_QUOTA = re.compile(r"insufficient.(quota|balance|funds)|billing|\bcredits?\b|exceeded your current quota", re.I)
_NO_CREDIT = re.compile(r"credits are depleted", re.I)
# Google words every limit as a spent quota. Only the details tell them apart.
_DAILY_LIMIT = re.compile(r"quotaId\W+[\w-]*PerDay")
_MINUTE_LIMIT = re.compile(r"quotaId\W+[\w-]*PerMinute")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")
_NO_KEY = re.compile(r"api.key|credentials", re.I)
_NO_MODEL = re.compile(r"model.{0,80}(not found|not exist|not a valid)|(invalid|unknown|no such) model", re.I)
_WRAPPING = re.compile(r"^(\s*(litellm\.)?\w*(Error|Exception)\b\s*[:-]\s*|Error code: \d+ - )+")
_JSON_MESSAGE = re.compile(r"""["'](?:message|error)["']\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")


def explain(
    error: Exception, *, model: str, address: str | None, key: str, streaming: bool, has_media: bool = False
) -> ModelError:
    """Return the error to show for a failed call. `key` names the variable that holds the provider's key."""
    chain = list(_causes(error))
    kinds = {kind.__name__ for each in chain for kind in type(each).__mro__}
    status: int = getattr(error, "status_code", None) or 0
    said = _provider_message(getattr(error, "original_exception", None) or error)
    server = address or f"the provider of {model}"

    if kinds & {"TimeoutError", "Timeout", "TimeoutException", "APITimeoutError"} and "ConnectTimeout" not in kinds:
        return stalled(model)
    if kinds & {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError"}:
        return ModelError(
            f"Cannot connect to {server}: {shorten(str(chain[-1]), 120)}.\n"
            "Check that the server is running and that the network and api_base are right."
        )
    if status in (400, 422) and _BAD_SCHEMA.search(said):
        return ModelError(f"The request to {model} was refused: {said}.\nCorrect that schema, or leave its tool out.")
    if status == 401 or (_NO_KEY.search(said) and status != 429):
        return ModelError(f"The API key for {model} is missing or was refused: {said}.\nSet {key} to a valid key.")
    if limit := _limit(chain, status, said, model):
        return limit
    overflows = "ContextWindowExceededError" in kinds or (status in (400, 422) and _OVERFLOW.search(said))
    if status == 413 or (overflows and not _LONG_FIELD.search(said)):
        return TooLong(said)
    if has_media and status in (400, 404, 415, 422, 500, 501) and _NO_MEDIA.search(said) and not streaming:
        return MediaRejected(f"{model} did not take the image: {said}.\nChoose a model that can see images with -m.")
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


def is_stale_thinking(error: Exception) -> bool:
    return "bound to a different conversation" in str(error)


def _limit(chain: list[BaseException], status: int, said: str, model: str) -> ModelError | None:
    text, wait = "\n".join(f"{each} {getattr(each, 'body', '')}" for each in chain), _wait(chain)
    if _DAILY_LIMIT.search(text):
        return NoQuota(f"The daily quota for {model} is used up: {said}.\nWait a day, or choose another model with -m.")
    if wait is None and (delay := _RETRY_DELAY.search(text)):
        wait = float(delay[1])
    if wait is None and _MINUTE_LIMIT.search(text):
        wait = 60
    is_spent = status in (400, 403, 429) and wait is None and _NO_QUOTA.search(str(chain[0]))
    if status == 402 or is_spent or _NO_CREDIT.search(text):
        return NoQuota(f"The quota for {model} is used up: {said}.\nAdd credit, or choose another model with -m.")
    if status == 429:
        return Transient(f"{model} hit a rate limit (429): {said}.", "Wait a little and try again.", wait)
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(12):
        if error is None:
            return
        yield error
        error = getattr(error, "original_exception", None) or error.__cause__ or error.__context__


def _provider_message(error: BaseException) -> str:
    text = str(getattr(error, "message", None) or error).partition("Traceback (most recent")[0]
    if quoted := _JSON_MESSAGE.search(text):
        with contextlib.suppress(ValueError, SyntaxError):
            text = ast.literal_eval(quoted[1])
    return shorten(_WRAPPING.sub("", text), 240).rstrip(". ") or type(error).__name__


def _wait(chain: list[BaseException]) -> float | None:
    """Return the seconds that the Retry-After header asks for, as a number or as a date."""
    if value := upstream_header(chain[0], "retry-after"):
        with contextlib.suppress(ValueError):
            return max(0.0, float(value))
        with contextlib.suppress(ValueError):
            return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


def upstream_header(error: BaseException, name: str) -> str | None:
    """Return a header of the provider's response that led to this error."""
    for cause in _causes(error):
        response: Any = getattr(cause, "response", None)
        for headers in (getattr(cause, "litellm_response_headers", None), getattr(response, "headers", None)):
            if headers and (value := headers.get(name)):
                return value
    return None
