"""Why a cycle ended without an answer."""

from ..memory import CamerError


class ModelError(CamerError):
    """The provider gave no whole answer."""


class TooLong(ModelError):
    """The prompt does not fit the model's window."""


class GaveUp(CamerError):
    """A task ended without meeting its goal."""


class LimitReached(CamerError):
    """A limit on steps, cost, time or the length of a reply stopped the work."""
