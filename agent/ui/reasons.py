"""Says in a sentence why a memory is sent or left out."""

from ...memory import IRRELEVANT, Hit, MemorySettings, tokens_in_prompt

_SIGNS_NAMED = 2


def why_sent(hit: Hit, settings: MemorySettings) -> str:
    if hit.lane == "pinned":
        return "Sent, because you pinned it."
    if hit.lane == "standing":
        return f"Sent from your profile, as {(hit.note or '').replace('part of the profile', 'a fact about you')}."
    if hit.note:
        return f"Sent along with another: {hit.note}."
    if settings.ranking != "evidence":
        return f"Sent as one of the best by {_measure(settings)}."
    signs = [words for words, value in hit.reasons if value > 0][:_SIGNS_NAMED]
    fit = f"it may help ({'; '.join(signs)})" if signs else "it may help, and takes few tokens"
    return f"Sent, because {fit}" + (", and it has come up often or lately." if hit.lane == "weighted" else ".")


def why_left_out(hit: Hit, settings: MemorySettings) -> str:
    if hit.note == IRRELEVANT:
        return f"Left out, because it is too unlikely to help to be worth its {tokens_in_prompt(hit.record)} tokens."
    if not settings.max_memories:
        return f"Left out, because only the best {settings.top_k} by {_measure(settings)} are sent."
    return f"Left out: {hit.note}."


def why_not_looked_at(is_withheld: bool, is_alone: bool) -> str:
    if is_withheld:
        return "Left out, because coding agents get only what is about code, and nothing private."
    if is_alone:
        return "Left out, because a message like this one needs no memories."
    return "Left out, because the question did not lead to it, by its meaning or by its words."


def _measure(settings: MemorySettings) -> str:
    return "weight and nearness in meaning" if settings.ranking == "weight" else "nearness in meaning and importance"
