"""camer memory forget, and /forget"""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ....memory import InputError
from ....memory.base.text import clean, folded
from .. import output
from ..keyboard import require_yes
from ..options import STORE_FLAGS, Options, command

if TYPE_CHECKING:
    from ....memory import Memory, Plan


@command(*STORE_FLAGS)
def forget(
    options: Options,
    ids: Annotated[
        list[int] | None, Argument(metavar="[ID]...", help="With the exchanges that they came from.")
    ] = None,
    containing: Annotated[str | None, Option(metavar="TEXT", help="All that holds this text, in every scope.")] = None,
    session: Annotated[str | None, Option(metavar="NAME", help="All that was said in this session.")] = None,
    everything: Annotated[bool, Option("--all", help="All of this user's, or of the scope if one is set.")] = False,
    echoes: Annotated[bool, Option("--echoes", help="With ids: also where the assistant repeated them.")] = False,
    word: Annotated[bool, Option("--word", help="With --containing: not inside a longer word.")] = False,
    paths: Annotated[bool, Option("--paths", help="With --containing: also in the path of a source.")] = False,
    agreed: Annotated[bool, Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Erase memories, and every copy that camer has of them."""
    from ....tools.forget_preview import amount

    if [bool(ids), containing is not None, session is not None, everything].count(True) != 1:
        raise InputError("Say what to forget, in one way: ids, --containing TEXT, --session NAME or --all.")
    if not (ids or everything or folded(clean(containing or session or ""))):
        raise InputError("The text or name to forget is empty. To forget everything, use --all.")
    if (echoes and not ids) or ((word or paths) and not containing):
        raise InputError("--echoes goes with ids, and --word and --paths with --containing.")
    with options.open_store() as memory:
        if ids:
            plan = plan_for_ids(memory, ids, echoes=echoes)
        elif containing:
            plan = memory.forgetting.containing(clean(containing), whole_words=word, paths=paths)
        else:
            plan = memory.forgetting.of_session(clean(session)) if session else memory.forgetting.of_everything()
        erase(memory, plan, agreed=agreed)
    gone = plan.selection
    result = {
        "forgotten": sorted(gone.memories),
        "exchanges": len(gone.exchanges),
        "quoted_by": [each.id for each in plan.quoting],
    }
    options.emit(result, lambda: output.say(f"Forgot {amount(plan)}."))


def plan_for_ids(memory: "Memory", ids: list[int], *, echoes: bool) -> "Plan":
    return memory.forgetting.of_memories([memory.catalog.existing(each) for each in dict.fromkeys(ids)], echoes=echoes)


def erase(memory: "Memory", plan: "Plan", *, agreed: bool) -> None:
    """Show what the plan erases, ask unless the user has already agreed, and carry it out."""
    from ....tools.forget_preview import preview

    if plan.selection:
        for line in preview(plan, "Forgetting" if agreed else "This will erase"):
            output.note(line)
        if not agreed:
            require_yes("It cannot be undone. Go on?", "Nothing was erased")
    else:
        output.note(" ".join(["Nothing matches.", *preview(plan, "")[1:]]))
    # Also with no match, as an earlier run may have been kept from clearing the log.
    for caveat in memory.forgetting.carry_out(plan):
        output.note(caveat)
