"""Doing one fault to a real process at one point, and auditing the record against the ledger."""

import multiprocessing
import os
import signal
import sqlite3
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psycopg

from toolrail import Rail
from toolrail.core.calls import Call
from toolrail.core.errors import StoreError
from toolrail.core.runs import Record

from .faults_app import Points, Site, rail_at
from .faults_stories import Act, Story

SHORT_LEASE = 0.2
_PATIENCE = 90
_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(["pytest", __name__, f"{__package__}.faults_warm"])


class Child:
    """A process that does `act`, but waits at the point `halt` until it is told to go on."""

    def __init__(self, site: Site, act: Act, halt: str = "", **limits: float) -> None:
        self._pipe, theirs = _processes.Pipe()
        self.process = _processes.Process(target=_child, args=(theirs, site, act, halt, limits))
        self.process.start()
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()

    def expect(self, kind: str) -> Any:
        if not self._pipe.poll(_PATIENCE):
            raise TimeoutError(f"The process is stuck before it has {kind}.")
        got, value = self._pipe.recv()
        if got != kind:
            raise RuntimeError(f"The process has {got}, not {kind}: {value}")
        return value

    def go_on(self) -> None:
        self._pipe.send(None)


def _child(pipe: Any, site: Site, act: Act, halt: str, limits: dict[str, float]) -> None:
    passed = []

    def on_point(point: str) -> None:
        passed.append(point)
        if point == halt:
            pipe.send(("halted", None))
            pipe.recv()

    try:
        with rail_at(site, Points(on_point), **limits) as rail:
            on_point("start")
            with suppress(*(StoreError,) * (halt not in ("", "start"))):  # the fault's own doing
                act(rail, site)
        pipe.send(("ended", passed[1:]))
    except Exception:
        pipe.send(("failed", traceback.format_exc()))


def at_once(site: Site, acts: Sequence[Act]) -> list[list[str]]:
    """Do each in a process of its own. Returns the points that each passed."""
    with ExitStack() as stack:
        children = [stack.enter_context(Child(site, act, "start")) for act in acts]
        for child in children:
            child.expect("halted")
        for child in children:
            child.go_on()
        return [child.expect("ended") for child in children]


@contextmanager
def new_site(url: str, story: Story | None = None) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder:
        site = Site(url, Path(folder))
        if story and story.prepare:
            at_once(site, [story.prepare])
        yield site


def points_of(url: str, story: Story) -> list[str]:
    with new_site(url, story) as site:
        return at_once(site, [story.act])[0]


# A fault is done to a halted process. Inside its `with`, the others recover.

Fault = Callable[[Child, Site], AbstractContextManager[None]]


@contextmanager
def kill(victim: Child, site: Site) -> Iterator[None]:
    os.kill(victim.process.pid, signal.SIGKILL)
    victim.process.join()
    yield


@contextmanager
def stall(victim: Child, site: Site) -> Iterator[None]:
    os.kill(victim.process.pid, signal.SIGSTOP)
    yield
    os.kill(victim.process.pid, signal.SIGCONT)
    victim.go_on()
    victim.expect("ended")


@contextmanager
def restart(server: Any, victim: Child, site: Site) -> Iterator[None]:
    """PostgreSQL crashes, and forgets what it has not flushed."""
    server.restart("immediate")
    victim.go_on()
    victim.expect("ended")
    yield


@contextmanager
def refuse_writes(victim: Child, site: Site) -> Iterator[None]:
    """For as long as the process lives. No other site may share the store."""
    with (_sqlite_refusing if site.url.startswith("sqlite") else _postgres_refusing)(site.url):
        victim.go_on()
        victim.expect("ended")
    yield


@contextmanager
def _sqlite_refusing(url: str) -> Iterator[None]:
    with closing(sqlite3.connect(url.removeprefix("sqlite:///"), isolation_level=None)) as db:
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        writes = [(t, v) for (t,) in db.execute(tables) for v in ("INSERT", "UPDATE", "DELETE")]
        for table, verb in writes:
            db.execute(
                f"CREATE TRIGGER no_{verb}_{table} BEFORE {verb} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'refused'); END"
            )
        yield
        for table, verb in writes:
            db.execute(f"DROP TRIGGER no_{verb}_{table}")


@contextmanager
def _postgres_refusing(url: str) -> Iterator[None]:
    with psycopg.connect(url, autocommit=True) as db:

        def read_only(on: bool) -> None:
            db.execute(f"ALTER DATABASE {db.info.dbname} SET default_transaction_read_only = {on}")
            db.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
                "WHERE datname = current_database() AND application_name = 'toolrail'"
            )

        read_only(True)
        yield
        read_only(False)


@dataclass(frozen=True)
class Audit:
    twice: int
    """Effects that happened more than once."""
    missing: int
    """Effects that the record holds neither as `ok` nor as `unknown`."""
    unknown: int
    other: tuple[str, ...]
    """Any other promise that was broken."""

    @property
    def sound(self) -> bool:
        return not (self.twice or self.missing or self.other)


def trial(url: str, story: Story, point: str, fault: Fault = kill) -> Audit:
    with new_site(url, story) as site, rail_at(site) as rail:
        records(rail, site)  # the schema must exist before it can refuse writes
        with Child(site, story.act, point, lease_ttl=SHORT_LEASE) as victim:
            victim.expect("halted")
            with fault(victim, site):
                finished = {call.id for call in _calls(records(rail, site)) if call.has_ended}
                written = len(site.ledger())
                at_once(site, story.recover)
                if story.finish:
                    at_once(site, [story.finish])
                again = [entry for entry in site.ledger()[written:] if entry.key in finished]
        return audit(rail, site, story, [f"{entry} had finished" for entry in again])


def records(rail: Rail, site: Site) -> list[Record]:
    return [rail.get(run.id) for run in rail.runs(caller=site.caller.id)]


def _calls(found: Sequence[Record]) -> list[Call]:
    return [call for record in found for call in record.state.calls]


def audit(rail: Rail, site: Site, story: Story, noticed: Sequence[str] = ()) -> Audit:
    found, effects = records(rail, site), site.effects()
    times = Counter(f"{entry.tool} {entry.order}" for entry in effects)
    recorded = {call.id for call in _calls(found) if call.status in ("ok", "unknown")}
    unknown = [call for call in _calls(found) if call.status == "unknown"]
    keys = {entry.key for entry in effects}
    other = [*noticed]
    for record in found:
        other += _faults_of(record, keys, set(story.effects) - set(times))
        if record.run.thread:
            other += _faults_of_thread(rail, site, record)
    for call in unknown:
        other += _faults_of_unknown(rail, site, call, call.id in keys)
    twice = sum(count > 1 for count in times.values())
    return Audit(twice, len(keys - recorded), len(unknown), tuple(other))


def _faults_of(record: Record, keys: set[str], undone: set[str]) -> Iterator[str]:
    status, calls = record.run.status, record.state.calls
    if [step.index for step in record.steps] != list(range(len(record.steps))):
        yield "steps are missing"
    if status not in ("done", "failed") or not all(call.has_ended for call in calls):
        yield f"the run is {status}, with calls {[call.status for call in calls]}"
    if status == "done" and calls and undone:
        yield f"the run is done without {undone}"
    if status == "failed" and not any(call.status == "unknown" for call in calls):
        yield f"the run failed with {record.state.error}"
    for call in calls:
        if call.effect and call.status == "ok" and call.id not in keys:
            yield f"{call.tool} is ok, but never happened"
        if call.tool == "charge" and call.status == "unknown":
            yield "an idempotent call was not retried"


def _faults_of_thread(rail: Rail, site: Site, record: Record) -> Iterator[str]:
    """The next turn runs, and the model is told how this one ended."""
    after = rail.invoke("anything else", record.run.thread, site.caller)
    if record.run.answer not in [m.content for m in rail.get(after.run_id).state.recall.history]:
        yield "the thread lost the turn"


def _faults_of_unknown(rail: Rail, site: Site, call: Call, happened: bool) -> Iterator[str]:
    def again() -> Call:
        result = rail.call(call.tool, call.arguments, caller=site.caller)
        if result.status == "paused":
            result = rail.resume(result.run_id, {result.calls[0].id: True}, site.caller)
        return result.calls[0]

    if again().error_type != "unsettled":
        yield "an unknown call did not block the same call"
    rail.settle(call.id, happened)
    if again().status != "ok":
        yield "a settled call still blocks the same call"
