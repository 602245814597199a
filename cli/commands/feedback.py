"""`toolrail feedback`"""

from typing import Annotated, Literal

import typer

from ..loading import offline_rail
from ..options import AppOptions, CallerOptions, RecordId, option


def feedback(
    id: RecordId,
    rating: Annotated[Literal["good", "bad"], typer.Argument(metavar="good|bad")],
    comment: Annotated[str | None, option("TEXT", "What was good or bad.")] = None,
    *,
    who: CallerOptions,
    options: AppOptions,
) -> None:
    """Record a verdict on a run, in place of an earlier one."""
    from ...core.codec import to_json

    with offline_rail(options.app, options.store) as rail:
        given = rail.feedback(id, 1 if rating == "good" else -1, comment, who.identity)
    options.report({**to_json(given), "rating": given.rating}, f"Rated {id} as {given.rating}.")
