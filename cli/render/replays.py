"""Replays and forks in the terminal."""

import asyncio
import sys
import threading
from concurrent.futures import Future

from ...core.calls import Call
from ...core.secrets import masked
from ...core.templates import count
from ...core.values import dumps
from ...offline.replay import Comparison, Row, Summary
from ...offline.replay.comparing import UPGRADED, lines_of
from ...tools.catalog import Catalog
from .output import console, line, say, text

_STYLES = {"-": "red", "+": "green"}
_LISTED = 20
_DIFFS = 3
_KEYS = "Enter: next · b: back · d: next difference · a number: that step · q: quit › "


def show_comparison(compared: Comparison) -> None:
    if compared.fork_id:
        say(f"Forked {compared.run_id} as {compared.fork_id}: {compared.status}", "bold")
        say("  " + compared.answer.replace("\n", "\n  ") + "\n")
    if (row := compared.difference) and (step := compared.step):
        say(f"differs at step {step.index} ({step.node})", "bold red")
        _show_diff(row.diff)
        say(f"\nchanged in the end: {', '.join(compared.changed) or 'nothing'}")
        if row.cause == "toolrail":
            say(UPGRADED, "yellow")
    else:
        say(text("same", "bold green") + text(f"  {count(len(compared.rows), 'step')}", "dim"))
    for note in compared.notes:
        say(note, "yellow")


def show_summary(summary: Summary) -> None:
    for number, run in enumerate(summary.differing[:_LISTED]):
        changed = f"; changed: {', '.join(run.changed)}" * bool(run.changed)
        changed += "; only toolrail's prompts" * (run.cause == "toolrail")
        say(text(run.run_id, "bold") + text(f"  differs at step {run.step} ({run.node}){changed}"))
        if number < _DIFFS:
            _show_diff(run.diff)
    if (more := len(summary.differing) - _LISTED) > 0:
        say(f"And {more:,} more: --json lists all.", "dim")
    verdict = f"{count(summary.runs, 'run')}: {summary.same:,} same"
    if not summary.differing:
        say(verdict, "bold green")
        return
    say(f"\n{verdict}, {len(summary.differing):,} different", "bold red")
    for change, runs in summary.changed.items():
        say(f"  changed {change:<10}{runs:>6,}")
    if upgraded := sum(run.cause == "toolrail" for run in summary.differing):
        say(f"\n{count(upgraded, 'run')}: {UPGRADED}", "yellow")


def _show_diff(diff: str) -> None:
    for each in diff.split("\n"):
        console().print(text(f"  {each}", _STYLES.get(each[:1], "dim")), soft_wrap=True)


def step_through(compared: Comparison) -> None:
    """When the input ends, as in a pipe, the remaining steps are printed."""
    rows, at, key = compared.rows, 0, ""
    numbers = {str(view.index): n for n, row in enumerate(rows) if (view := row.before)}
    while at < len(rows):
        _show_row(rows[at])
        key = (_read(_KEYS * sys.stdin.isatty()) or "").lower()
        if key == "q":
            break
        if key == "d":
            at = next((n for n in range(at + 1, len(rows)) if not rows[n].same), len(rows))
        else:
            at = max(at - 1, 0) if key == "b" else numbers.get(key, at + 1)


def _show_row(row: Row) -> None:
    if (view := row.before or row.after) is None:
        return
    only = "only in the recording" if row.after is None else "only now"
    verdict = "same" if row.same else "differs" if row.before and row.after else only
    head = text(f"{view.index:>2} {view.node}  ", "bold cyan") + text(view.reason)
    say(head + text(f"  → {view.next}  ", "dim") + text(verdict, "green" if row.same else "red"))
    facts = {name: fact for name, fact in view.facts.items() if name not in ("node", "next")}
    for each in lines_of(facts) if facts and (row.same or (row.before and row.after)) else ():
        say(text("   ") + line(each, min(console().width, 2000) - 3))
    if not row.same:
        _show_diff(row.diff)
    say()


async def confirm(catalog: Catalog, call: Call) -> bool:
    """Ask whether a side effect may really run.

    The answer is read on a thread, because the event loop must go on renewing the fork's lease.
    It is a daemon thread, so that Ctrl-C does not wait for it.
    """
    tool = catalog.of(call)
    shown = masked(call.arguments, tool.secrets_in(call.arguments) if tool else ())
    say(f"{call.tool}({dumps(shown)}) will really run.", "bold yellow", errors=True)
    answer: Future[str | None] = Future()
    answer.set_running_or_notify_cancel()
    threading.Thread(target=lambda: answer.set_result(_read("Run it? [y/N] ")), daemon=True).start()
    return (await asyncio.wrap_future(answer) or "").lower() in ("y", "yes")


def _read(prompt: str) -> str | None:
    print(prompt, end="", file=sys.stderr, flush=True)
    try:
        return input().strip()
    except (EOFError, OSError, ValueError):
        return None
