"""What a SQL store adds to a request, and how it reads when it is large."""

import asyncio
import random
import sqlite3
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from itertools import islice, product
from pathlib import Path
from typing import Any

import psycopg

from tests.databases import Postgres, postgres_binaries
from toolrail import Rail, Rule, tool
from toolrail.core.codec import encode
from toolrail.core.runs import Record
from toolrail.store import Commit, Query, Store, open_store
from toolrail.store.sql import tables
from toolrail.store.sql.writes import call_rows, run_row

from .report import Table, main

RUNS = 1_000_000
SCANNED = 100_000
TURNS = 1_000
TEXT = "where is order 20260827-1002"
RUN_COLUMNS, CALL_COLUMNS = tables.runs.c.keys(), tables.calls.c.keys()

QUERIES = {
    "no filter": Query(),
    "half-way down": Query(before=(RUNS / 2, "")),
    "tenant": Query(tenant="tenant1"),
    "tenant, no forks": Query(tenant="tenant1", forks=False),
    "caller (rare)": Query(caller="rare"),
    "thread (rare)": Query(thread="rare"),
    "tool (common)": Query(tool="get_order"),
    "tool (rare)": Query(tool="rare"),
    "tool (none)": Query(tool="none"),
    "path (rare)": Query(path="fallback"),
    "status (rare)": Query(status="paused"),
    "call status (rare)": Query(call_status="unknown"),
    "forks (rare)": Query(forks=True),
    "parent (rare)": Query(parent="rare"),
    "abandoned background runs (rare)": Query(background=True, abandoned=True),
    "time": Query(since=1_000, until=2_000),
    "tenant, status and tool (all common)": Query(
        tenant="tenant1", status="done", tool="get_order"
    ),
    "tenant (common) and status (rare)": Query(tenant="tenant1", status="paused"),
}


def new_rail(url: str | Store) -> Rail:
    @tool(read_only=True, reply="Order {order_id} is {result.status}.")
    async def get_order(order_id: str) -> dict[str, str]:
        """Look up one order."""
        return {"status": "shipped"}

    rule = Rule("get_order", regex=r"where is order (?P<order_id>\d{8}-\d{4})")
    return Rail(tools=[get_order], rules=[rule], store=url)


async def elapsed_ms(work: Callable[[], Awaitable[object]]) -> float:
    started = time.perf_counter()
    await work()
    return (time.perf_counter() - started) * 1000


async def median_ms(work: Callable[[], Awaitable[object]]) -> str:
    return f"{statistics.median([await elapsed_ms(work) for _ in range(7)]):.1f}"


async def requests(urls: dict[str, str]) -> Table:
    rails = {name: new_rail(url) for name, url in {"memory": "memory", **urls}.items()}
    times: dict[tuple[str, str | None], list[float]] = defaultdict(list)
    for rail in rails.values():
        assert (await rail.ainvoke(TEXT)).status == "done"
    # What is compared takes turns, so that other load on the machine falls on all alike.
    for done in range(0, TURNS, 10):
        threads = (None, "old", "new") if done >= TURNS - 100 else (None, "old")
        for name, thread, _ in product(rails, threads, range(10)):
            ask = partial(rails[name].ainvoke, TEXT, thread=thread)
            times[name, thread].append(await elapsed_ms(ask))
    rows = []
    for name in rails:
        old = times[name, "old"]
        parts = (times[name, None], old, times[name, "new"], old[-100:])
        rows.append([name, *(f"{statistics.median(part):.2f}" for part in parts)])
    return Table(
        "A request, by store",
        f"A read-only rule hit through `ainvoke`, {TURNS:,} times with no thread and {TURNS:,} "
        "times on one thread. Its last 100 turns alternate with the first 100 of a new thread. "
        "Median wall time in ms.",
        ["store", "no thread", "on a thread", "first 100 turns", "last 100 turns"],
        rows,
    )


def kinds(record: Record) -> list[Commit]:
    """Variations of a real run: 200 common ones, then the rare ones."""

    def kind(n: int, tool: str = "get_order", called: str = "ok", **fields: Any) -> Commit:
        caller = replace(record.run.caller, id=fields.pop("by", f"u{n}"), tenant=f"tenant{n % 2}")
        run = replace(record.run, caller=caller, tools=(tool,), trace_id="", **fields)
        call = replace(record.state.calls[0], tool=tool, status=called)
        return Commit(run, (replace(record.steps[-1], update={"calls": (call,)}),))

    return [
        *(kind(n, f"tool{n % 20}" if n % 3 == 0 else "get_order") for n in range(200)),
        kind(1, "rare", by="rare", thread="rare", path="fallback", status="paused"),
        kind(1, called="unknown", status="failed"),
        kind(1, parent="rare"),
        kind(1, background=True, status="running"),
    ]


def hex_id(kind: str, number: int) -> str:
    return f"{kind}{number * 0x9E3779B97F4A7C15 % 2**64:016x}"  # scattered, as real ids are


def rows_of(record: Record, numbers: range) -> Iterator[dict[str, list[tuple[Any, ...]]]]:
    """Each run's rows by table. Runs of a kind share their bodies, which no query looks into."""
    made = []
    for commit in kinds(record):
        [call] = call_rows(commit, set())
        made.append((run_row(commit, -1, [(call["status"], call["open_effect"])]), call))
    steps = [encode(step) for step in record.steps]
    for n in numbers:
        run, call = made[200 + n // 5000 % 4 if n % 5000 == 0 else n % 200]
        tags = f"{run['tags']} trace_id:{hex_id('', n)}"
        own = {"number": n, "run": n, "started": float(n), "tags": tags}
        run = run | own | {"id": hex_id("run_", n)}
        call = call | own | {"id": hex_id("call_", n)}
        yield {
            tables.runs.name: [tuple(map(run.get, RUN_COLUMNS))],
            tables.calls.name: [tuple(map(call.get, CALL_COLUMNS))],
            tables.tags.name: [(tag, float(n), n) for tag in tags.split()],
            tables.steps.name: [(n, *step) for step in enumerate(steps)],
        }


def fill(url: str, record: Record, numbers: range) -> None:
    source = rows_of(record, numbers)
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as file:
            file.executescript("PRAGMA synchronous = OFF; PRAGMA cache_size = -500000")
            while batch := list(islice(source, 5000)):
                for table, rows in batch[0].items():
                    insert = f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})"
                    file.executemany(insert, (row for run in batch for row in run[table]))
            file.commit()
        return
    with psycopg.connect(url, autocommit=True) as server:
        while batch := list(islice(source, 5000)):
            for table in batch[0]:
                with server.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in (row for run in batch for row in run[table]):
                        copy.write_row(row)
        server.execute("ANALYZE")


async def read_times(url: str, record: Record) -> dict[str, str]:
    store: Store = open_store(url)
    await store.get("")
    fill(url, record, range(SCANNED))
    scans = {
        "text that no run holds": partial(store.find, Query(text="nowhere")),
        "the same within a tenant": partial(store.find, Query(text="nowhere", tenant="tenant1")),
        "tool statistics": partial(store.tool_stats, 0),
    }
    times = {f"{SCANNED:,} runs: {name}": await median_ms(scan) for name, scan in scans.items()}

    fill(url, record, range(SCANNED, RUNS))
    rng = random.Random(0)

    async def look_up(prefix: str) -> None:
        assert await store.get(hex_id(prefix, rng.randrange(RUNS)))

    for name, prefix in {"run id": "run_", "`tool_call_id`": "call_", "trace id": ""}.items():
        times[f"by {name}"] = await median_ms(partial(look_up, prefix))
    for name, query in QUERIES.items():
        assert len(await store.find(query)) == (0 if "none" in name else 50), name
        times[f"page: {name}"] = await median_ms(partial(store.find, query))
    await store.close()
    return times


async def reads(urls: dict[str, str], record: Record) -> Table:
    times = {name: await read_times(url, record) for name, url in urls.items()}
    return Table(
        "Reading a large store",
        f"{RUNS:,} runs unless stated, loaded in bulk as variations of one real run. A page is 50 "
        "runs, and a rare value is on one run in 20,000. Median wall time of 7, in ms, with the "
        "files in the system's cache.",
        ["read", *times],
        [[read, *(each[read] for each in times.values())] for read in times["SQLite"]],
    )


async def one_record() -> Record:
    store = open_store(None)
    record = await store.get((await new_rail(store).ainvoke(TEXT)).run_id)
    assert record
    return record


def measure(data: Path | None) -> list[Table]:
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        server = stack.enter_context(Postgres()) if postgres_binaries() else None

        def urls(name: str) -> dict[str, str]:
            file = {"SQLite": f"sqlite:///{folder}/{name}.db"}
            return file | ({"PostgreSQL": server.new_database()} if server else {})

        record = asyncio.run(one_record())
        return [asyncio.run(requests(urls("small"))), asyncio.run(reads(urls("large"), record))]


if __name__ == "__main__":
    main(measure)
