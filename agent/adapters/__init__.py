"""The memory in other frameworks. Keyword arguments are camer's settings, such as `store=` or `user=`."""

from typing import Any

from ...memory import Via
from ..clients.conversation import ExternalConversations
from ..settings.loading import settings_from


def open_conversations(kind: str, **given: Any) -> ExternalConversations:
    settings = settings_from(**given)
    return ExternalConversations(settings.open_memory().through(Via("adapter", kind)), settings, kind)
