"""Bytes as text, for every file that users bring."""

ENCODINGS = "UTF-8, UTF-16 or Windows-1252"

# Given every code page, a detector takes a short Western text for one of its many look-alikes.
_CANDIDATES = ["utf_8", "utf_16", "cp1252"]


def decoded(content: bytes) -> str | None:
    """None if it is not text in one of `ENCODINGS`."""
    from charset_normalizer import from_bytes

    match = from_bytes(content, cp_isolation=_CANDIDATES, threshold=0.5, preemptive_behaviour=False).best()
    return None if match is None or "\0" in (text := str(match))[:8_000] else text
