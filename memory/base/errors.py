"""The errors that camer raises on purpose, and the check for an optional package."""

from importlib.util import find_spec


class CamerError(Exception):
    """The base of every error that camer raises on purpose."""


class InputError(CamerError, ValueError):
    """The caller's text or argument cannot be used as it is."""


class SettingsError(InputError):
    """A setting is misspelt or has a value that it cannot take."""


class StoreError(CamerError):
    """The store cannot be opened, read or written."""


class StoreUnavailable(StoreError):
    """The database cannot be reached now. The same call can work later."""


class OtherEmbeddingModel(StoreError):
    """The store's vectors are not those of the embedding model in use."""


class EmbeddingError(CamerError):
    """A model that memory depends on cannot be loaded."""


def first_line(error: BaseException, limit: int = 300) -> str:
    """Return the first line of another library's error, for quoting inside one of ours."""
    lines = str(error).strip().splitlines()
    return lines[0][:limit].rstrip(". ") if lines else type(error).__name__


class MissingExtra(CamerError, ImportError):
    """A feature's packages are not installed."""


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtra(
                f"This needs {module}, which is not installed. Install it with: pip install 'camer[{extra}]'"
            )
