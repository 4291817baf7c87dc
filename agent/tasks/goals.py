"""A task's goals. They form a tree, and the current one is the first open leaf."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Annotated, Literal

from pydantic import BaseModel, Field, PlainSerializer

from ...memory import BLANK
from ...memory.base.secrets import mask
from ...tools import ToolError

_DEEPEST = 5
_MOST_SUBTASKS = 30

Stored = Annotated[str, PlainSerializer(mask)]


class Goal(BaseModel):
    text: Stored
    status: Literal["open", "done", "failed"] = "open"
    result: Stored = ""
    subtasks: list["Goal"] = Field(default_factory=list["Goal"])

    def stack(self) -> list["Goal"]:
        """Return the open goals, from this one down to the current one."""
        following = next((each for each in self.subtasks if each.status == "open"), None)
        return [self, *(following.stack() if following else ())]

    def path(self) -> list[int]:
        """Return the positions of the open subtasks, down to the current one."""
        return [[each is child for each in parent.subtasks].index(True) for parent, child in pairwise(self.stack())]

    def split(self, subtasks: list[str]) -> None:
        """Give the current goal these subtasks."""
        stack = self.stack()
        if len(stack) > _DEEPEST:
            raise ToolError("this subtask is too deep to split. Do it")
        if not 0 < len(texts := [text.strip() for text in subtasks if text.strip()]) <= _MOST_SUBTASKS:
            raise ToolError(f"give 1 to {_MOST_SUBTASKS} subtasks")
        stack[-1].subtasks += [Goal(text=text) for text in texts]

    def screened(self, is_forgotten: Callable[[str], bool]) -> "Goal":
        """Return a copy to store, without the texts that repeat something forgotten."""
        text, result = (BLANK if is_forgotten(each) else each for each in (self.text, self.result))
        subtasks = [each.screened(is_forgotten) for each in self.subtasks]
        return Goal(text=text, status=self.status, result=result, subtasks=subtasks)

    def outline(self, depth: int = 0) -> Iterator[tuple[int, "Goal"]]:
        """Yield the subtasks with their depths. Those of a finished subtask are left out."""
        for each in self.subtasks:
            yield depth, each
            if each.status == "open":
                yield from each.outline(depth + 1)
