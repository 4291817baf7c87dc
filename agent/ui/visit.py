"""What each screen's handler is given: the memory in the chosen scope, and ways to link, render and redirect."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import AfterValidator, Field

from ...memory import Memory
from ...memory.base.text import clean
from ..settings.fields import Settings
from .templating import templates

# With SQLite, each holds its scope's vectors.
_SCOPES_KEPT_WARM = 8

Id = Annotated[int, Field(ge=0, lt=2**62)]
Text = Annotated[str, AfterValidator(clean)]


@dataclass(frozen=True)
class Undo:
    """The form that takes a change back."""

    path: str
    fields: Mapping[str, str] = field(default_factory=dict[str, str])


class Site:
    def __init__(self, settings: Settings, memory: Memory, root: str) -> None:
        self.settings, self.root = settings, root
        self.memory_in = lru_cache(_SCOPES_KEPT_WARM)(memory.view)
        # An address holds only a notice's number, so that no link can put words on a page.
        self.notices: dict[str, tuple[tuple[str, ...], Undo | None]] = {}


class Visit:
    def __init__(self, request: Request) -> None:
        self._site: Site = request.app.state.site
        self._asked = request.query_params
        self.settings = self._site.settings
        self.scope = clean(self._asked.get("scope", self.settings.scope or ""))
        self.project = clean(self._asked.get("project", ""))

    @property
    def memory(self) -> Memory:
        return self._site.memory_in(self.scope or None)

    def to(self, path: str, /, **parameters: object) -> str:
        """Return an address on this site. It stays in the scope, unless it names another."""
        scope = parameters.pop("scope", self.scope) or ""
        query = {name: value for name, value in parameters.items() if value}
        query |= {"scope": scope} if scope != (self.settings.scope or "") else {}
        return f"{self._site.root}{path}?{urlencode(query)}".removesuffix("?")

    def again(self, path: str, /, **changed: object) -> str:
        """Return an address as `to` does, keeping the other parameters of this request."""
        return self.to(path, **{**self._asked, "notice": None, **changed})

    def show(self, template: str, status: int = 200, **values: object) -> Response:
        notices, undo = self._site.notices.get(self._asked.get("notice", ""), ((), None))
        page = templates.get_template(f"{template}.html")
        html = page.render(values, visit=self, to=self.to, asked=self._asked, notices=notices, undo=undo)
        return HTMLResponse(html, status)

    def done(self, path: str, *notices: str, undo: Undo | None = None, **parameters: object) -> Response:
        """Redirect to a page with notices after a change, so that a reload does not repeat the change."""
        self._site.notices[number := str(len(self._site.notices) + 1)] = notices, undo
        return RedirectResponse(self.to(path, notice=number, **parameters), 303)


Visiting = Annotated[Visit, Depends()]
