"""`toolrail eval`"""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from ..loading import wait
from ..options import AppOptions, option
from ..render.output import progress, say


def eval(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Cases files.")],
    repeat: Annotated[int, typer.Option(min=1, help="A case must pass this many times.")] = 1,
    min_pass: Annotated[float, option("SHARE", "The share of cases that must pass.")] = 1.0,
    only: Annotated[str | None, option("TEXT", "Only cases whose name holds this.")] = None,
    live: Annotated[
        list[str] | None, option("TOOL", "Really run this tool, side effects too. Repeatable.")
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Cases to run at once.")] = 1,
    junit: Annotated[Path | None, option("FILE", "Also write JUnit XML.")] = None,
    *,
    options: AppOptions,
) -> None:
    """Run conversations as tests, on the real model. It exits with 1 if they fail."""
    from ...offline.evaluate import Outcome, evaluate, read_cases
    from ...store import MemoryStore

    if not 0 <= min_pass <= 1:
        raise InputError(f"--min-pass is a share from 0 to 1, such as 0.9, not {min_pass:g}.")
    if junit:
        if junit.is_dir() or (junit.exists() and any(map(junit.samefile, files))):
            raise InputError(f"--junit needs a file of its own, not {junit}.")
        junit.parent.mkdir(parents=True, exist_ok=True)
    with options.load_rail() as rail:
        cases = [case for file in files for case in read_cases(file, rail.app.catalog)]
        if not (cases := [c for c in cases if (only or "").casefold() in c.name.casefold()]):
            raise InputError(f"No case has {only!r} in its name.")
        with progress("Running cases", len(cases)) as update:

            def show(outcome: Outcome) -> None:
                update(advance=1)
                if not outcome.passed and not options.as_json:
                    more = options.as_arguments() if outcome.failures[0].run_id else []
                    say(f"{outcome} {shlex.join(more)}".rstrip(), "red")

            keep = not isinstance(rail.app.store, MemoryStore)  # that one ends with this command
            play = partial(evaluate, repeat=repeat, live=live or (), jobs=jobs, keep=keep)
            report = wait(play(rail.app, cases, on_outcome=show))
    if junit:
        junit.write_text(report.junit(), encoding="utf-8")
    passed = report.passes(min_pass)
    style = "green" if passed else "red"
    options.report({"passed": passed, **report.to_json()}, report.summary, style)
    raise typer.Exit(not passed)
