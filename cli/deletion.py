"""What `prune` and `delete` share."""

import sys
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from .loading import wait
from .options import AppOptions
from .render.output import print_json, say

if TYPE_CHECKING:
    from ..store.base import Query


class DeletionOptions(NamedTuple):
    unfinished: Annotated[
        bool,
        typer.Option(
            "--unfinished", help="Also runs that are running, paused or hold a lost call."
        ),
    ] = False
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False


def delete_runs(query: "Query", which: str, how: DeletionOptions, options: AppOptions) -> None:
    """At a terminal, ask first. `which` describes the runs in that question."""
    from ..core.templates import count
    from ..rail import Rail
    from ..runs import commands

    if not how.yes and sys.stdin.isatty():
        typer.confirm(f"Delete the runs {which}?", abort=True, err=True)
    with options.open_store() as opened:
        deleted = wait(commands.delete(Rail(store=opened).app, query, how.unfinished))
        kept = len(wait(opened.find(query, 1000)))
    if options.as_json:
        print_json({"deleted": deleted, "kept": kept})
        return
    say(f"Deleted {count(deleted, 'run')}.")
    if kept:
        say(f"Kept {count(kept, 'unfinished run')}: --unfinished deletes those too.", "yellow")
