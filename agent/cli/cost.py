"""camer cost"""

from typing import Annotated

from typer import Option

from . import views
from .options import STORE_FLAGS, Options, command


@command(*STORE_FLAGS)
def cost(options: Options, only: Annotated[str | None, Option("--session", help="Only this session.")] = None) -> None:
    """Show what was spent, and the tokens saved."""
    with options.open_store() as store:
        usage = store.ledger.total(scope=options.flags["scope"], session=only)
    options.emit(views.usage_json(usage), lambda: views.show_usage(usage))
