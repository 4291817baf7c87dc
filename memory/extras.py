"""Optional dependencies."""

from importlib.util import find_spec

from .errors import CamerError


class MissingExtra(CamerError, ImportError):
    """A feature's packages are not installed."""


def require(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise MissingExtra(
                f"This needs {module}, which is not installed. Install it with: pip install 'camer[{extra}]'"
            )
