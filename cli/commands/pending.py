"""`toolrail pending`"""

from typing import Annotated

import typer

from ..options import AppOptions, CallerOptions
from ..render.output import print_json


def pending(
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="At most so many runs.")] = 100,
    *,
    who: CallerOptions,
    options: AppOptions,
) -> None:
    """List the calls that wait for a decision. With a caller, those that they can decide."""
    from ...core.secrets import masked
    from ...core.views import result_json
    from ..render.runs import show_pending

    with options.load_rail() as rail:
        found = rail.pending(who.identity, limit)
        waiting = [(masked(each, each.secrets), rail.get(each.run_id).run) for each in found]
    if options.as_json:
        print_json([result_json(result) for result, _ in waiting])
    else:
        show_pending(waiting)
