"""Where a store is: a file's path, or a database's URL."""

import re


def is_url(location: object) -> bool:
    """Also a connection string of another form, which must not become a file's name."""
    return re.search(r"(?i)://|^postgres(ql)?:|\bpassword\s*=", str(location)) is not None


def without_password(location: object) -> str:
    """However that was written."""
    if not is_url(location):
        return str(location)
    return re.sub(r"(?s)^([\w+]+:/*[^:]*:).*@", r"\1***@", re.sub(r"(?is)(password\s*=).*", r"\1***", str(location)))
