"""Lists of runs."""

from datetime import datetime

from rich.text import Text

from ...core.runs import Result, Run
from ...core.templates import signature
from ...core.values import JsonObject
from .details import moment, who_is
from .output import console, line, say, text
from .timeline import STYLES, duration


def show_runs(found: list[Run]) -> None:
    """The columns are padded here, since rich's table takes milliseconds to measure each row."""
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


def run_json(run: Run) -> JsonObject:
    plain = ("trace_id", "thread", "parent", "status", "path", "text", "answer", "tools")
    figures = ("model_calls", "tokens", "latency_ms", "started", "feedback")
    return {
        "run_id": run.id,
        "caller": run.caller.id,
        "tenant": run.caller.tenant,
        **{name: getattr(run, name) for name in (*plain, *figures)},
    }


def show_pending(waiting: list[tuple[Result, Run]]) -> None:
    for result, run in waiting:
        asker = who_is(run.caller)
        for call in result.calls:
            if consent := call.awaited:
                needs = f"the scope {consent.scope}" if consent.scope else "their confirmation"
                say(signature(call.tool, call.arguments), "bold")
                wait = f"for {asker}, needs {needs} by {moment(consent.expires)}"
                say(text("  ") + line(wait, 400))
                say(text(f"  {call.id}", "yellow") + text(f"  in {run.id}\n", "dim"))
            elif call.waits and call.wanted:
                say(signature(call.tool, call.arguments), "bold")
                say(text("  ") + line(f"for {asker}, needs their {call.wanted.parameter}\n", 400))
    advice = "Decide with `toolrail resume --approve ID` or `--deny ID`."
    say(advice if waiting else "Nothing waits.")
