"""Bytes as text, for every file that users bring."""

# Given every code page, a detector takes a short Western text for one of its many look-alikes.
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1251",
    "cp932",
    "gb18030",
)


def decoded(content: bytes) -> str | None:
    """None if it is not text."""
    import chardet

    encoding = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)["encoding"]
    return encoding and content.decode(encoding, errors="replace")
