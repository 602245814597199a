"""`toolrail runs`"""

from typing import Annotated, Literal, NamedTuple

import typer

from ..loading import find_record, wait
from ..options import AppOptions, RunPath, option, query_of
from ..render.output import print_json, say


class RunsFilters(NamedTuple):
    status: Annotated[Literal["running", "done", "paused", "failed"] | None, typer.Option()] = None
    path: Annotated[RunPath | None, typer.Option()] = None
    tool: Annotated[str | None, option("NAME", "That called this tool.")] = None
    call_status: Annotated[
        Literal["ok", "error", "invalid", "denied", "pending", "skipped", "unknown"] | None,
        option("STATUS", "With a call in this status, such as unknown."),
    ] = None
    text: Annotated[str | None, option("TEXT", "Whose request holds this.")] = None
    feedback: Annotated[Literal["good", "bad"] | None, typer.Option(help="By verdict.")] = None
    thread: Annotated[str | None, option("NAME", "On this thread.")] = None
    caller: Annotated[str | None, option("ID", "Of this caller.")] = None
    tenant: Annotated[str | None, option("NAME", "Of this tenant.")] = None
    trace_id: Annotated[str | None, option("ID", "In this trace.")] = None
    parent: Annotated[str | None, option("ID", "Forked from this run.")] = None
    forks: Annotated[bool | None, typer.Option(help="Only forks, or none.")] = None
    background: Annotated[bool | None, typer.Option(help="Only background runs, or none.")] = None
    abandoned: Annotated[bool, typer.Option("--abandoned", help="Cut short by a crash.")] = False
    since: Annotated[str | None, option("TIME", "An age (2h, 7d) or an ISO time.")] = None
    until: Annotated[str | None, option("TIME", "An age or an ISO time.")] = None
    before: Annotated[str | None, option("ID", "The page after this run.")] = None


def runs(
    filters: RunsFilters,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=1_000_000)] = 20,
    *,
    options: AppOptions,
) -> None:
    """List recorded runs, newest first."""
    from ...core.secrets import masked
    from ..render.runs import run_json, show_runs

    with options.open_store() as opened:
        query = query_of(filters, before=None)
        if filters.before:
            query = query.after(find_record(opened, filters.before).run)
        found = [masked(run, run.secrets) for run in wait(opened.find(query, limit + 1))]
    if options.as_json:
        print_json([run_json(run) for run in found[:limit]])
    elif not found:
        say("No runs." if filters == RunsFilters() else "No runs match.")
    else:
        show_runs(found[:limit])
        if len(found) > limit:
            say(f"For more, add --before {found[limit - 1].id}", "dim", errors=True)
