"""What each screen's handler is given: the memory in the chosen scope, and ways to link, render and redirect."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import AfterValidator, Field

from ...memory import Memory
from ...memory.base.git import Checkout, checkout_of
from ...memory.base.text import clean
from ..models.embedded.model import model_for
from ..settings.fields import Settings
from .templating import templates

# With SQLite, each holds its scope's vectors.
_SCOPES_KEPT_WARM = 8
_NO_PROJECT = "-"  # an address without a project stands for the one that camer ui was started in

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
        self.model = model_for(settings)
        self.memory_in = lru_cache(_SCOPES_KEPT_WARM)(memory.view)
        # An address holds only a notice's number, so that no link can put words on a page.
        self.notices: dict[str, tuple[tuple[str, ...], Undo | None]] = {}


class Visit:
    def __init__(self, request: Request) -> None:
        self._site: Site = request.app.state.site
        self._asked = request.query_params
        self.settings, self.model = self._site.settings, self._site.model
        self.scope = clean(self._asked.get("scope", self.settings.scope or ""))
        self.project = clean(self._asked.get("project", ""))

    @property
    def memory(self) -> Memory:
        return self.memory_in(self.scope or None)

    def memory_in(self, scope: str | None) -> Memory:
        return self._site.memory_in(scope)

    @cached_property
    def projects(self) -> list[str]:
        return sorted({*self.memory.catalog.choices().projects, self.memory.project or ""} - {""})

    @property
    def chosen_project(self) -> str:
        return "" if self.project == _NO_PROJECT else self.project or self.memory.project or ""

    def checkout(self, project: str) -> Checkout | None:
        """Return a known project's checkout. No other folder is looked at."""
        if project and project not in self.projects:
            raise HTTPException(404, "There is no such project.")
        return checkout_of(Path(project)) if project else None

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
