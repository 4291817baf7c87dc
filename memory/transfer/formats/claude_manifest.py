"""The list of downloads that Claude sends in place of an export."""

from ..chats import Fields
from ..reading import Reading


def recognises(reading: Reading) -> bool:
    return reading.head.has("datafiles")


def read(reading: Reading) -> None:
    for _, manifest in reading.records():
        names = [Fields.if_any(each).label("filename") for each in manifest.listed("datafiles")]
        wanted = [name for name in names if name.lower().startswith(("conversations", "memories", "projects"))]
        reading.report.fault(
            reading.source.name,
            "it is Claude's list of downloads, and holds no chats. In a browser that is signed in to Claude, open its "
            f"'export_url' for {', '.join(wanted) or 'conversations-000.zip'} (a link works once), and import that",
        )
