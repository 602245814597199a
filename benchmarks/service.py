"""The HTTP service under `wrk`. It needs Linux, `wrk` and the dependency group `peers`."""

import asyncio
import json
import os
import re
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from .report import Skipped, Table, main
from .service_apps import CONNECTIONS, FAST
from .stub_model import scripted, stub_model

SMART = scripted("what became of my parcel", [("get_order", {"order_id": 1002})])
REQUESTS, PATIENCE = 100_000, 150
WAITING = 1_000
AUTHORIZATION = "Bearer benchmark"

_SCRIPT = """
wrk.method = "POST"
wrk.body = [==[%s]==]
wrk.headers["Content-Type"] = "application/json"
wrk.headers["Authorization"] = "%s"
function response(status, headers, body)
  if not body:find('"status":"done"', 1, true) then print("failed: " .. body) end
end
function done(summary, latency)
  print("measured", summary.requests, summary.duration, latency:percentile(99))
end
"""


@dataclass
class Load:
    requests: int = 0
    seconds: float = 0
    cpu: float = 0

    def add(self, requests: int, seconds: float, cpu: float) -> None:
        self.requests += requests
        self.seconds += seconds
        self.cpu += cpu

    @property
    def rate(self) -> float:
        return self.requests / self.seconds

    @property
    def cells(self) -> list[str]:
        return [f"{self.rate:.0f}", f"{1000 * self.cpu / self.requests:.2f}"]


class App:
    """One of `service_apps`, running."""

    def __init__(self, process: subprocess.Popen[str], folder: Path) -> None:
        self._process, self._folder = process, folder
        self.url = process.stdout.readline().strip()
        if not self.url:
            raise RuntimeError((folder / "log").read_text())

    def cpu(self) -> float:
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, kind: str = "VmRSS") -> int:
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return round(int(re.search(rf"{kind}:\s*(\d+)", status)[1]) * 1024 / 1e6)

    def wrk(self, text: str, seconds: int, load: Load, connections: int = CONNECTIONS) -> float:
        """Adds to `load`, and gives the p99 in ms. Every response must be a run that is done."""
        script, cpu = self._folder / "post.lua", self.cpu()
        script.write_text(_SCRIPT % (json.dumps({"input": text}), AUTHORIZATION))
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30", "-s", script]
        said = subprocess.check_output(["wrk", *options, f"{self.url}/v1/runs"], text=True)
        assert "failed" not in said and "Socket errors" not in said, said[:1000]
        requests, microseconds, p99 = map(int, said.partition("measured")[2].split())
        load.add(requests, microseconds / 1e6, self.cpu() - cpu)
        return p99 / 1000

    def call(self, seconds: float, load: Load) -> None:
        cpu = self.cpu()
        print(seconds, file=self._process.stdin, flush=True)
        requests, taken = self._process.stdout.readline().split()
        load.add(int(requests), float(taken), self.cpu() - cpu)


@contextmanager
def running(kind: str, model_url: str, store: str, model: str = "stub") -> Iterator[App]:
    ours = ("OTEL_", "LANGSMITH_", "LANGCHAIN_", "TOOLRAIL_")  # export nothing, to anywhere
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w") as log:
        url = f"sqlite:///{folder}/runs.db" if store == "SQLite" else "memory"
        with subprocess.Popen(
            [sys.executable, "-m", "benchmarks.service_apps", kind, model_url, model, url],
            cwd=Path(__file__).parents[1],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as process:
            try:
                yield App(process, Path(folder))
            finally:
                process.kill()


def throughput(url: str, store: str, peer: App) -> tuple[list[object], list[object]]:
    """In alternating slices, so that a change in the machine's speed hits both sides."""
    served, direct, smart, theirs = Load(), Load(), Load(), Load()
    with running("toolrail", url, store) as app, running("in_process", url, store) as rail:
        for each in (app, peer):
            each.wrk(SMART, 1, Load())
        for _ in range(4):
            app.wrk(FAST, 1, served)
            rail.call(1, direct)
            app.wrk(SMART, 1, smart)
            peer.wrk(SMART, 1, theirs)
    return (
        [store, *served.cells, *direct.cells, f"{served.rate / direct.rate:.2f}"],
        [store, *smart.cells, *theirs.cells, f"{smart.rate / theirs.rate:.2f}"],
    )


async def while_waiting(app: App) -> list[object]:
    async with aiohttp.ClientSession(
        app.url, connector=aiohttp.TCPConnector(limit=0), headers={"Authorization": AUTHORIZATION}
    ) as session:

        async def wait() -> str:
            async with session.post("/v1/runs", json={"input": "take your time"}) as response:
                return (await response.json())["status"]

        waiting = [asyncio.create_task(wait()) for _ in range(WAITING)]
        await asyncio.sleep(1)
        cpu = 0.0
        while app.cpu() - cpu > 0.015:  # until all have reached the model
            cpu = app.cpu()
            await asyncio.sleep(0.5)
        p99 = [await asyncio.to_thread(app.wrk, FAST, 3, Load(), n) for n in (1, CONNECTIONS)]
        await asyncio.sleep(0.2)  # wrk's last requests end
        async with session.get("/metrics") as response:
            held = re.search(r"^toolrail_runs_in_flight (\d+)", await response.text(), re.M)[1]
        done = (await asyncio.gather(*waiting)).count("done")
    return [held, done, *(f"{ms:.1f}" for ms in p99), app.megabytes("VmHWM")]


def memory(app: App) -> list[list[object]]:
    load, rows, give_up = Load(), [[0, app.megabytes()]], time.monotonic() + PATIENCE
    while load.requests < REQUESTS and time.monotonic() < give_up:
        app.wrk(FAST, 2, load)
        if load.requests >= len(rows) * REQUESTS / 5 or time.monotonic() >= give_up:
            rows.append([f"{load.requests:,}", app.megabytes()])
    return rows


def measure(data: Path | None) -> list[Table]:
    if not shutil.which("wrk"):
        raise Skipped("it needs the program `wrk`")
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with stub_model() as url:
        with running("create_agent", url, "memory") as peer:
            rates = [throughput(url, store, peer) for store in ("memory", "SQLite")]
        with running("toolrail", url, "SQLite", "stub-14000ms") as app:
            waiting = asyncio.run(while_waiting(app))
        with running("toolrail", url, "memory") as app:
            sizes = memory(app)
    cost = ("Requests/s", "CPU ms each")
    return [
        Table(
            "The service on the fast path",
            f"One process with an API key and its log on, under `wrk` with {CONNECTIONS} "
            f"connections on loopback, against {CONNECTIONS} tasks that call `ainvoke` "
            "and log nothing.",
            ("Store", *cost, "In process: requests/s", "CPU ms each", "Ratio"),
            [fast for fast, _ in rates],
        ),
        Table(
            "The service on one-tool round trips",
            "Two calls of a model that answers at once, and one tool. The peer is LangChain's "
            "`create_agent` behind FastAPI, on the same server and collector settings, with no "
            "store and no log.",
            ("Store", *cost, "create_agent: requests/s", "CPU ms each", "Ratio"),
            [smart for _, smart in rates],
        ),
        Table(
            f"The fast path while {WAITING:,} runs wait",
            "Each waits on its own connection for a model that takes 14 s. The store is SQLite.",
            (
                "In flight afterwards",
                "Done",
                "p99 ms, 1 connection",
                "p99 ms, 8 connections",
                "Peak MB",
            ),
            [waiting],
        ),
        Table(
            "The service's memory",
            f"Resident size over fast-path requests, for at most {PATIENCE} s. The store is in "
            "memory, and fills to its bound first.",
            ("Requests", "MB"),
            sizes,
        ),
    ]


if __name__ == "__main__":
    main(measure)
