"""`toolrail cancel`"""

from typing import Annotated

import typer

from ..options import AppOptions, CallerOptions
from ..render.output import say


def cancel(
    id: Annotated[str, typer.Argument(metavar="ID", help="A run id or a tool_call_id.")],
    who: CallerOptions,
    options: AppOptions,
) -> None:
    """End a paused or running run. Nothing more of it runs."""
    from ..render.timeline import report

    with options.load_rail() as rail:
        result = rail.cancel(id, who.identity)
    report(result, options.as_json)
    if result.error != "cancelled":
        say("This run had already ended, so nothing was cancelled.", "yellow", errors=True)
        raise typer.Exit(1)
