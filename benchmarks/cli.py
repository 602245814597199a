"""How long the commands take, from the start of the process to its end."""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from toolrail.examples.shop import APP, build
from toolrail.testing import ScriptedModel, call

from .report import Table, main

RUNS = 1000
REPEATS = 7
_TOOLRAIL = str(Path(sys.executable).with_name("toolrail"))


def _timed(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("TOOLRAIL_", "OTEL_"))}
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _record_runs(folder: str) -> str:
    """The id of the last, which took the smart path."""
    model = ScriptedModel(call("track_order", order_id="20260827-1002"), "It is in Shanghai.")
    store = f"sqlite:///{folder}/.toolrail/runs.db"
    with build(Path(folder, "shop.db"), model=model, store=store) as rail:
        for _ in range(RUNS - 1):
            rail.invoke("/order 20260827-1002")
        return rail.invoke("Who has the parcel for 20260827-1002?").run_id


def measure(data: Path | None) -> list[Table]:
    rows = []
    with TemporaryDirectory() as folder:
        app = ["--app", str(APP)]
        commands = {
            "`python -c pass`, the floor": [sys.executable, "-c", "pass"],
            "`--help`": [_TOOLRAIL, "--help"],
            "`runs`": [_TOOLRAIL, "runs", *app],
            "`runs -n 1000`": [_TOOLRAIL, "runs", "-n", "1000", *app],
            "`show`, two model calls": [_TOOLRAIL, "show", _record_runs(folder), *app],
            "`check`": [_TOOLRAIL, "check", *app],
            "`run`, fast path": [_TOOLRAIL, "run", "/order 20260827-1002", *app],
        }
        for label, command in commands.items():
            walls, cpus = zip(*(_timed(command, folder) for _ in range(REPEATS)), strict=True)
            rows.append((label, f"{median(walls):.2f}", f"{median(cpus):.2f}"))
    method = (
        f"A new process each time, on the example shop with {RUNS:,} runs in SQLite. "
        f"The median of {REPEATS}, in seconds."
    )
    return [Table("The command line", method, ("command", "clock", "CPU"), rows)]


if __name__ == "__main__":
    main(measure)
