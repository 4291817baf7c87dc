"""The agent: it recalls, thinks, acts, answers and remembers."""

__all__ = ["Agent", "GaveUp", "LimitReached", "ModelError"]

# The command line lives in this package, and a command that the helper runs should import next to nothing, even typing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .agent import Agent
    from .errors import GaveUp, LimitReached, ModelError
else:

    def __getattr__(name):
        from importlib import import_module

        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".agent" if name == "Agent" else ".errors", __name__), name)
