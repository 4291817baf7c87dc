"""What tool schemas add to a prompt."""

import json
from collections.abc import Sequence
from typing import Any

from ...memory import count_tokens


def schema_tokens(tools: Sequence[dict[str, Any]]) -> int:
    return count_tokens(json.dumps(tools)) if tools else 0
