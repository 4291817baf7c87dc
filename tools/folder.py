"""The working folder, and which paths need the user's approval."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

_SECRET_FILES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.ppk", "*.tfstate", "*.tfvars"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".git-credentials", "credentials", "credentials.json"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "service-account*.json", ".*_history"),
)
_SAFE_SUFFIXES = (".example", ".sample", ".template", ".pub")
_SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store"})
_NOT_WORTH_WALKING = frozenset({".git", ".hg", "node_modules", "__pycache__", ".venv", "venv", ".tox", ".cache"})
_PRIVATE_KEY = b"PRIVATE KEY"


@dataclass(frozen=True)
class Folder:
    root: Path
    own_files: Sequence[Path] = ()
    """camer's config and store. A model that could write the config could allow itself anything."""

    def resolve(self, path: str) -> Path:
        """Return where a path really leads, after `..` and symbolic links."""
        return Path(os.path.realpath(self.root / os.path.expanduser(path)))  # noqa: PTH111 (Path's raises for ~nobody)

    def show(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    def caution(self, path: str, *, writing: bool = False) -> str:
        """Return why a path needs more approval than an ordinary file of the folder, or ""."""
        target = self.resolve(path)
        if not target.is_relative_to(self.root):
            return "outside the working folder"
        if self.is_secret(target) or _has_secret_name(Path(path)):
            return "it may hold secrets"
        if writing and ".git" in (part.lower() for part in target.relative_to(self.root).parts):
            return "git runs what is in its folder"
        return ""

    def is_secret(self, path: Path) -> bool:
        if _has_secret_name(path) or any(str(path).startswith(str(own)) for own in self.own_files):
            return True
        try:
            if not path.is_file():
                return False
            with path.open("rb") as file:
                first_line = file.readline(100)
        except OSError:
            return False
        return first_line.startswith(b"-----BEGIN") and _PRIVATE_KEY in first_line


def walk(top: Path) -> Iterator[Path]:
    """Yield the files under a folder in order of name, following no link to a folder."""
    for parent, folders, files in os.walk(top):
        folders[:] = sorted(set(folders) - _NOT_WORTH_WALKING)
        yield from (Path(parent, name) for name in sorted(files))


def _has_secret_name(path: Path) -> bool:
    name = path.name.lower()
    if name.endswith(_SAFE_SUFFIXES):
        return False
    return any(fnmatchcase(name, each) for each in _SECRET_FILES) or not _SECRET_FOLDERS.isdisjoint(path.parts)
