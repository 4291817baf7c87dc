"""Where a store is: a file's path, or a database's URL."""

import re


def is_url(location: object) -> bool:
    return "://" in str(location)


def shown(location: object) -> str:
    """Without its password, however that was written."""
    if not is_url(location):
        return str(location)
    return re.sub(r"(?i)(password=)[^&]*", r"\1***", re.sub(r"(?s)(://[^:/@]*:).*@", r"\1***@", str(location)))
