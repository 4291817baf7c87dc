"""What an MCP tool returned, as text and pictures."""

import base64
from typing import Any

from ..memory import InputError
from ..memory.base.media import is_media, read_media
from .tool import Illustrated


def result_of(result: Any) -> Illustrated:
    blocks = [_block(each) for each in result.content]
    text = "\n".join(each.text for each in blocks) or str(result.structured_content or "")
    return Illustrated(text, tuple(each for block in blocks for each in block.media))


def _block(block: Any) -> Illustrated:
    match block.type:
        case "text":
            return Illustrated(block.text)
        case "image":
            return _binary(block.data, "from the tool", block.mime_type)
        case "resource_link":
            about = "; ".join(filter(None, (block.title or block.name, block.mime_type, block.description)))
            return Illustrated(f"[Link to {block.uri} ({about})]")
        case "resource" if hasattr(block.resource, "text"):
            return Illustrated(block.resource.text)
        case "resource":
            return _binary(block.resource.blob, str(block.resource.uri), block.resource.mime_type)
        case _:
            return Illustrated(f"[{block.type}]")


def _binary(encoded: str, name: str, mime_type: str | None) -> Illustrated:
    """One that cannot be read takes nothing from the rest of the result."""
    try:
        if not is_media(content := base64.b64decode(encoded)):
            return Illustrated(f"[Not shown: {len(content):,} bytes of {mime_type or 'data'}, {name}]")
        text, media = read_media(content, name)
    except (InputError, ValueError) as error:
        return Illustrated(f"[Not shown: {error}]")
    return Illustrated(text, tuple(each for each in media if not each.has_text))
