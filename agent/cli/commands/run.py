"""camer run"""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from ....memory import InputError
from ....memory.base.locations import is_url
from ....memory.base.text import shorten
from ...amounts import dollars
from .. import output, views
from ..keyboard import confirm
from ..options import AGENT_FLAGS, Failed, Options, command, exit_code
from .ask import Timeout, open_session

if TYPE_CHECKING:
    from ....memory.base.usage import Usage
    from ...models.budget import Budget
    from ...scripts.runner import Outcome, ScriptRun
    from ...scripts.script import PlacedStep


@command(*(flag for flag in AGENT_FLAGS if flag not in ("session", "yes")))
def run(
    options: Options,
    path: Annotated[Path, Argument(metavar="SCRIPT.yaml")],
    assignments: Annotated[list[str] | None, Option("--var", metavar="NAME=VALUE", help="Set a variable.")] = None,
    only: Annotated[str | None, Option("--session", help="Run only this session. It needs --store.")] = None,
    agreed: Annotated[bool, Option("--yes", "-y", help="Agree to what the script's steps allow.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write the result as JUnit XML.")] = None,
    timeout: Timeout = None,
) -> None:
    """Run a scripted job of several sessions."""
    from ...models.budget import Deadline
    from ...scripts.junit import JunitReport
    from ...scripts.runner import ScriptRun
    from ...scripts.script import read_script
    from ...tasks.locks import Lock
    from ..printers import PlainPrinter

    script = read_script(path)
    steps, given = script.only(only), dict(map(_assignment, assignments or ()))
    report = junit and JunitReport(junit, script.name, _named_store(options))
    with ExitStack() as stack:
        ledger = None
        if not options.flags["store"]:
            if only:
                raise InputError("--session needs --store, or nothing would carry over between the runs.")
            ledger = options.open_ledger()
            options.flags["store"] = f"{stack.enter_context(tempfile.TemporaryDirectory(prefix='camer-'))}/memory.db"
            output.note("Using a throwaway store. To keep what this run learns, give --store FILE.")
        stack.callback(Lock(options.settings, f"The script '{script.name}'").release)
        session = stack.enter_context(open_session(options, "script"))
        session.ledger = ledger
        variables = script.variables(session.memory.variables.of(script.name), given)
        script.check(steps, variables, session.tools.check)
        _require_consent(steps, session.approvals.allowed, agreed)
        job = ScriptRun(script, steps, variables, session)
        for outcome in job.steps(PlainPrinter(show_text=False).follow, Deadline(timeout)):
            _show_progress(outcome)
    options.emit(_as_json(script.name, job, session.budget.spent), lambda: _show_table(job, session.budget))
    if report:
        report.write(job.outcomes)
    if any(outcome.status != "passed" for outcome in job.outcomes):
        raise Failed(exit_code(job.stopped_by) if job.stopped_by else 1)


def _named_store(options: Options) -> str:
    """Return the location that --store names, or "". It stays the same if a job makes the store anew."""
    if not options.flags["store"]:
        return ""
    settings = options.settings
    return settings.store_name if is_url(settings.location) else str(settings.store_path.resolve())


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--var takes NAME=VALUE, not '{shorten(text, 40)}'.")
    return name.strip(), value


def _require_consent(steps: Sequence["PlacedStep"], allowed: Sequence[str], agreed: bool) -> None:
    for each in steps:
        if each.step.allow:
            output.note(
                f"{each.session}, step {each.number} allows {', '.join(each.step.allow)}: {shorten(each.step.text, 80)}"
            )
    wanted = {grant for each in steps for grant in each.step.allow}
    if wanted - set(allowed) and not agreed and not confirm("Run it with these allowed?"):
        raise InputError("The script was not run: what it allows needs your consent. Give --yes to agree.")


def _show_progress(outcome: "Outcome") -> None:
    if outcome.status == "skipped":
        output.note(f"{outcome.placed.session} {outcome.placed.number}: {shorten(outcome.text, 120)}")
        return
    if outcome.result.answer:
        output.note(f"  {shorten(outcome.result.answer, 300)}")
    views.show_refusals(outcome.result.refusals)
    for problem in outcome.problems:
        output.error(f"  {problem}")


def _show_table(job: "ScriptRun", budget: "Budget") -> None:
    def figures(usage: "Usage") -> tuple[str, ...]:
        cells = f"{usage.sent_tokens:,}", dollars(usage.cost_usd)
        return cells if usage.calls else ("",) * len(cells)

    rows: list[Sequence[object]] = [
        (each.placed.session, each.placed.number, each.status, *figures(each.result.usage), shorten(each.text, 50))
        for each in job.outcomes
    ]
    passed = sum(each.status == "passed" for each in job.outcomes)
    rows.append(("total", "", f"{passed} of {len(job.outcomes)}", *figures(budget.spent), ""))
    numbers = ("sent", "cost")
    output.table(("session", "step", "result", *numbers, "text"), rows, right=("step", *numbers))
    output.say(views.usage_line(budget))


def _as_json(name: str, job: "ScriptRun", total: "Usage") -> dict[str, Any]:
    steps = [
        {"session": each.placed.session, "step": each.placed.number, "text": each.text, "status": each.status}
        | views.result_json(each.result)
        | {"error": "\n".join(each.problems) or None, "seconds": round(each.seconds, 3)}
        for each in job.outcomes
    ]
    error = next((step["error"] for step in steps if step["error"]), None)
    return {"name": name, "error": error, "steps": steps, "variables": job.variables, "usage": views.usage_json(total)}
