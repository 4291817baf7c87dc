"""The fetch_url tool."""

import asyncio
import ipaddress
import re
from html.parser import HTMLParser
from typing import TYPE_CHECKING

from . import ToolError
from .approval import Approvals, Proposal
from .files import is_binary
from .tool import Tool, tool

if TYPE_CHECKING:
    import httpx

_MOST_BYTES = 2_000_000
_MOST_REDIRECTS = 5
_SECONDS_TO_ANSWER = 30


def fetch_tool(approvals: Approvals) -> Tool:
    async def fetch_url(url: str) -> str:
        """Get the text at an http or https URL."""
        import httpx

        # Identity encoding, as a small compressed body can unpack to any size.
        headers = {"User-Agent": "camer", "Accept-Encoding": "identity"}
        try:
            target = _web_address(httpx.URL(url))
            await approvals.require(Proposal("fetch_url", str(target), _host(target)))
            async with httpx.AsyncClient(headers=headers, timeout=_SECONDS_TO_ANSWER) as client:
                for _ in range(_MOST_REDIRECTS + 1):
                    async with client.stream("GET", target) as response:
                        if response.next_request is None:
                            return await _text(response)
                    onward = _web_address(response.next_request.url)
                    if _host(onward) != _host(target):
                        caution = "a redirect to a private address" if await _is_private(onward) else ""
                        detail = f"{onward} (redirected from {_host(target)})"
                        await approvals.require(Proposal("fetch_url", detail, _host(onward), caution))
                    target = onward
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ToolError(f"cannot fetch it: {str(error) or type(error).__name__}") from error
        raise ToolError(f"more than {_MOST_REDIRECTS} redirects")

    return tool(fetch_url, has_effects=False)


def _web_address(url: "httpx.URL") -> "httpx.URL":
    if url.scheme not in ("http", "https") or not url.host:
        raise ToolError(f"only http and https URLs can be fetched, not {str(url)[:100]}")
    return url


def _host(url: "httpx.URL") -> str:
    return url.netloc.decode()


async def _is_private(url: "httpx.URL") -> bool:
    addresses = await asyncio.get_running_loop().getaddrinfo(url.host, None)
    return any(not ipaddress.ip_address(address[4][0]).is_global for address in addresses)


async def _text(response: "httpx.Response") -> str:
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > _MOST_BYTES:
            break
    kind = response.headers.get("content-type", "").partition(";")[0].lower()
    if is_binary(bytes(body[:8_000])):
        raise ToolError(f"it is binary ({kind or 'of no stated type'})")
    text = body[:_MOST_BYTES].decode(response.encoding or "utf-8", errors="replace")
    text = _PageText.of(text) if "html" in kind else text
    if response.is_error:
        raise ToolError(f"HTTP {response.status_code}: {text[:500]}")
    return text + f"\n[cut at {_MOST_BYTES:,} bytes]" * (len(body) > _MOST_BYTES)


class _PageText(HTMLParser):
    """A page's words and links, without its markup."""

    _HIDDEN = ("script", "style", "svg", "template")
    _BLOCKS = re.compile("p|div|br|li|tr|td|th|h[1-6]|pre|section|article|title")

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []
        self._hidden = 0
        self._link: str | None = None

    @classmethod
    def of(cls, html: str) -> str:
        parser = cls()
        parser.feed(html)
        parser.close()
        return "\n".join(line.rstrip() for line in "".join(parser._parts).splitlines() if line.strip())

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._hidden += tag in self._HIDDEN
        self._link = dict(attrs).get("href") if tag == "a" else self._link
        self._parts.append("\n" if self._BLOCKS.fullmatch(tag) else "")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = max(self._hidden - (tag in self._HIDDEN), 0)
        self._parts.append(
            f" ({self._link})" if tag == "a" and self._link else "\n" if self._BLOCKS.fullmatch(tag) else ""
        )

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._parts.append(data)
