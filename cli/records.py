"""The commands that need only the store: runs, show, prune and delete."""

import re
import sys
import time
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ..core.errors import InputError
from .options import AppOption, JsonOption, StoreOption, find_record, opened_store, wait
from .output import console, line, print_json, say, text

if TYPE_CHECKING:
    from ..core.runs import Run
    from ..core.values import JsonObject
    from ..store.base import Query

_AGE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(s|m|h|d|w)")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _text_option(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


Unfinished = Annotated[
    bool,
    typer.Option("--unfinished", help="Also runs that are running, paused or hold a lost call."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


def time_of(given: str | None, option: str) -> float | None:
    """From an age such as `2h`, or an ISO date or time, which is local unless it has an offset."""
    if given is None:
        return None
    if age := _AGE.fullmatch(given.strip()):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return datetime.fromisoformat(given.strip()).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{option} takes an age (90m, 2h, 30d) or a time (2026-08-27T14:00), not {given!r}."
        ) from None


def runs(
    status: Annotated[Literal["running", "done", "paused", "failed"] | None, typer.Option()] = None,
    path: Annotated[Literal["fast", "smart", "fallback"] | None, typer.Option()] = None,
    tool: Annotated[str | None, _text_option("NAME", "That called this tool.")] = None,
    call_status: Annotated[
        Literal["ok", "error", "invalid", "denied", "pending", "skipped", "unknown"] | None,
        typer.Option(metavar="STATUS", help="With a call in this status, such as unknown."),
    ] = None,
    words: Annotated[
        str | None, typer.Option("--text", metavar="TEXT", help="Whose request holds this.")
    ] = None,
    thread: Annotated[str | None, _text_option("NAME", "On this thread.")] = None,
    caller: Annotated[str | None, _text_option("ID", "Of this caller.")] = None,
    tenant: Annotated[str | None, _text_option("NAME", "Of this tenant.")] = None,
    trace_id: Annotated[str | None, _text_option("ID", "In this trace.")] = None,
    parent: Annotated[str | None, _text_option("ID", "Forked from this run.")] = None,
    forks: Annotated[bool | None, typer.Option(help="Only forks, or none.")] = None,
    background: Annotated[bool | None, typer.Option(help="Only background runs, or none.")] = None,
    abandoned: Annotated[bool, typer.Option("--abandoned", help="Cut short by a crash.")] = False,
    since: Annotated[str | None, _text_option("TIME", "An age (2h, 7d) or an ISO time.")] = None,
    until: Annotated[str | None, _text_option("TIME", "An age or an ISO time.")] = None,
    before: Annotated[str | None, _text_option("ID", "The page after this run.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=1_000_000)] = 20,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List recorded runs, newest first."""
    from ..core.masking import masked
    from ..store.base import Query

    with opened_store(app, store, create=False) as opened:
        last = find_record(opened, before).run if before else None
        query = Query(
            status=status,
            path=path,
            tool=tool,
            call_status=call_status,
            text=words,
            thread=thread,
            caller=caller,
            tenant=tenant,
            trace_id=trace_id,
            parent=parent,
            forks=forks,
            background=background,
            abandoned=abandoned,
            since=time_of(since, "--since"),
            until=time_of(until, "--until"),
            before=(last.started, last.id) if last else None,
        )
        found = [masked(run, run.secrets) for run in wait(opened.find(query, limit + 1))]
    if as_json:
        print_json([_run_json(run) for run in found[:limit]])
        return
    if not found:
        say("No runs." if query == Query() else "No runs match.")
        return
    _list(found[:limit])
    if len(found) > limit:
        say(f"For more, add --before {found[limit - 1].id}", "dim", errors=True)


def _list(found: "list[Run]") -> None:
    """Padded by hand: a table takes milliseconds a row to measure."""
    from rich.text import Text

    from .timeline import STYLES, duration

    width, ids = min(console().width, 200), max(len(run.id) for run in found)
    wide = width >= ids + 90
    head = f"{'run':<{ids}}  {'started':<11}  {'status':<7} {'path':<8} "
    head += f"{'time':>8} {'tokens':>7}  {'tools':<20}  " * wide
    rows = [Text(f"{head}request", "dim")]
    for run in found:
        tools = line(", ".join(run.tools), 20)
        tools.align("left", 20)
        figures = Text(f"{duration(run.latency_ms):>8} {run.tokens:>7,}  ") + tools + "  "
        rows.append(
            Text.assemble(
                text(f"{run.id:<{ids}}  "),
                (f"{datetime.fromtimestamp(run.started):%m-%d %H:%M}  ", "dim"),
                (f"{run.status:<7} ", STYLES[run.status]),
                (f"{run.path:<8} ", STYLES[run.path]),
                figures if wide else "",
                line(run.call.tool if run.call else run.text, max(width - len(head), 12)),
            )
        )
    console().print(Text("\n").join(rows), soft_wrap=True)


def _run_json(run: "Run") -> "JsonObject":
    plain = ("trace_id", "thread", "parent", "status", "path", "text", "answer", "tools")
    figures = ("model_calls", "tokens", "latency_ms", "started")
    return {
        "run_id": run.id,
        "caller": run.caller.id,
        "tenant": run.caller.tenant,
        **{name: getattr(run, name) for name in (*plain, *figures)},
    }


def show(
    id: Annotated[str, typer.Argument(metavar="ID", help="A run id, tool_call_id or trace id.")],
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print every step of a run, with what the model was sent and said."""
    from ..core.masking import masked
    from ..core.views import result_json
    from .details import show_record

    with opened_store(app, store, create=False) as opened:
        record = find_record(opened, id)
        versions = {v for step in record.steps if step.exchange for v in step.exchange.tools}
        definitions = wait(opened.definitions(versions)) if versions else {}
    record, definitions = masked((record, definitions), record.run.secrets)
    if as_json:
        summary = _run_json(record.run) | result_json(record.result)
        print_json(summary | {"steps": record.steps, "definitions": definitions})
    else:
        show_record(record, definitions, id.strip())


def prune(
    older_than: Annotated[str, _text_option("TIME", "An age (30d) or an ISO time.")],
    tenant: Annotated[str | None, _text_option("NAME", "Only this tenant's.")] = None,
    unfinished: Unfinished = False,
    yes: Yes = False,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete old runs."""
    from ..store.base import Query
    from .details import moment

    until = time_of(older_than, "--older-than") or 0.0
    if until > time.time():
        raise InputError(f"--older-than {older_than} is in the future: it would delete every run.")
    _ask(f"Delete the runs from before {moment(max(until, 0))}?", yes)
    _delete(Query(until=until, tenant=tenant), unfinished, app, store, as_json)


def delete(
    thread: Annotated[str | None, _text_option("NAME", "One thread of the caller.")] = None,
    caller: Annotated[str | None, _text_option("ID", "One caller of the tenant.")] = None,
    tenant: Annotated[
        str | None, _text_option("NAME", "The caller's tenant, or all of it.")
    ] = None,
    unfinished: Unfinished = False,
    yes: Yes = False,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete the runs of a thread, a caller or a tenant."""
    from ..core.caller import ANONYMOUS
    from ..store.base import Query

    if not (thread or caller or tenant) or "" in (thread, caller):
        raise InputError("Say whose runs to delete: --thread, --caller or --tenant.")
    # Names mean what they mean to `run`: another caller's thread `t1` is not this one.
    caller = caller or (ANONYMOUS.id if thread else None)
    named = {"thread": thread, "caller": caller, "tenant": tenant}
    _ask(f"Delete the runs of {', '.join(f'{k} {v!r}' for k, v in named.items() if v)}?", yes)
    _delete(
        Query(thread=thread, caller=caller, tenant=tenant or ""), unfinished, app, store, as_json
    )


def _ask(question: str, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        typer.confirm(question, abort=True, err=True)


def _delete(
    query: "Query", unfinished: bool, app: str | None, store: str | None, as_json: bool
) -> None:
    from ..core.templates import count
    from ..rail import Rail
    from ..runs import commands

    with opened_store(app, store, create=False) as opened:
        deleted = wait(commands.delete(Rail(store=opened).app, query, unfinished))
        kept = len(wait(opened.find(query, 1000)))
    if as_json:
        print_json({"deleted": deleted, "kept": kept})
        return
    say(f"Deleted {count(deleted, 'run')}.")
    if kept:
        say(f"Kept {count(kept, 'unfinished run')}: --unfinished deletes those too.", "yellow")
