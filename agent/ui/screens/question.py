"""Shows which memories a question would be sent with. It changes nothing."""

from fastapi import APIRouter, Response

from ....memory import Recall, tokens_in_prompt
from ....memory.base.tokens import count_tokens
from ...prompt.memories import render_hits
from ..visit import Text, Visiting

router = APIRouter()


@router.get("/try")
def question(visit: Visiting, q: Text = "") -> Response:
    recall = visit.memory.recall(q, learn=False) if q.strip() else Recall([], [])
    sent = "\n\n".join(filter(None, render_hits(recall.hits)))
    return visit.show(
        "question",
        question=q.strip(),
        recall=recall,
        sent=sent,
        tokens=count_tokens(sent),
        tokens_of=tokens_in_prompt,
        scopes=visit.memory.catalog.choices().scopes,
    )
