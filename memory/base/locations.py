"""Tells a database's URL from a file's path, checks it, and masks its password."""

import re

_PASSWORD_LABEL = re.compile(r"(?i)(password|\bpwd)\s*=")
_MEANT_FOR_A_SERVER = re.compile(
    r"""(?isx) :// | (\b|pg|ssl)password\s*= | \bpwd\s*= | \b(host|dbname)\s*=.*\s\w+\s*=
    | ^\W?(\w+=\W?)?postgres(ql)?(:|\W?//)
    | ^(?!/[^/]|\.\.?[/\\]|~|[a-z]:[/\\]|\\\\) [^:]*:.*@  # USER:PASSWORD@HOST, unless it starts as only a path does"""
)
_HOST = r"(\[[^\]@]*\]|[^@/?:,\[]*)(:\d*)?"
# libpq ends the password at the first @ or /. In any other URL, its errors would quote a part of one as a host or port.
_WELL_FORMED = re.compile(
    rf"(?s)[\w+]+://([^@/?:]*(:(?!\d+\?\w+=)[^@/]*)?@|(?![^/]*@)){_HOST}(,{_HOST})*(/[^@?:]*)?(\?[\w%]+=.*)?"
)
_SCHEMES = ("postgresql://", "postgres://")


def is_url(location: object) -> bool:
    """Tell whether the location is meant for a server. A mistyped URL counts, as it must not become a file's name."""
    return _MEANT_FOR_A_SERVER.search(str(location)) is not None


def url_fault(url: str) -> str | None:
    """Say what is wrong with a store's URL, if anything, without quoting any of it."""
    if url.startswith(_SCHEMES):
        if _WELL_FORMED.fullmatch(url):
            return None
        advice = (
            "Its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE. In a password, write @ as %40 and / as %2F."
        )
    elif (before := min((url.partition(scheme)[0] for scheme in _SCHEMES), key=len)) != url:
        stray = "a variable's name" if "=" in before else "a quote" if before.strip() in ("'", '"') else "other text"
        advice = f"It has {'a space' if before.isspace() else stray} before postgresql://. Give the URL alone."
    else:
        advice = "A URL starts with postgresql://. If it is a file's path, start it with ./"
    return f"The store is not a valid URL.\n{advice}"


def without_password(location: object) -> str:
    """Return the location with its password masked. Of a mistyped URL, all that may be a password is masked."""
    if not is_url(text := str(location)):
        return text
    if label := _PASSWORD_LABEL.search(text):
        end, tail = label.end(), "***"
    else:
        end, tail = len(text), ""
    scheme = re.match(r"[^:]*://", text)
    colon, at = text.find(":", scheme.end() if scheme else 0, end), text.rfind("@")
    if colon < 0 or (at < colon and _WELL_FORMED.fullmatch(text)):
        return text[:end] + tail
    return f"{text[:colon]}:***{text[at:end] + tail if colon < at < end else ''}"
