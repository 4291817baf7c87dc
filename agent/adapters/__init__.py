"""The memory in other frameworks. Keyword arguments are camer's settings, such as `store=` or `user=`."""

from typing import Any

from ..config import settings_from
from ..guests import Guest


def open_guest(kind: str, **given: Any) -> Guest:
    settings = settings_from(**given)
    return Guest(settings.open_core(), kind, settings.recent_tokens)
