"""A bounded store in this process's memory. It keeps the frozen objects that it is given."""

import heapq
import secrets
import threading
import time
from collections import OrderedDict, defaultdict, deque
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import islice

import orjson

from ..core.calls import Call
from ..core.errors import ConfigError
from ..core.masking import masked
from ..core.messages import Turn
from ..core.runs import Record, Run
from ..core.steps import Step
from ..core.values import JsonObject
from .base import Commit, Lease, OpenEffect, Query, ToolStats
from .commits import Stored, is_listed, is_open, news

_TURNS_PER_THREAD = 200


@dataclass(slots=True)
class _Entry:
    run: Run
    steps: tuple[Step, ...] = ()
    lease: Lease | None = None
    calls: dict[str, Call] = field(default_factory=dict)
    open: tuple[str, ...] = ()
    size: int = 0

    @property
    def stored(self) -> Stored:
        run, last = self.run, self.steps[-1].index if self.steps else -1
        number = self.lease.number if self.lease else None
        return Stored(run.seed, number, last, run.updated, run.status)

    @property
    def statuses(self) -> set[str]:
        return {c.status for c in self.calls.values() if is_listed(c.status, c.id in self.open)}

    @property
    def finished(self) -> bool:
        return self.run.status in ("done", "failed") and not self.open


@dataclass(frozen=True, slots=True)
class _Said:
    turn: Turn
    run: Run
    """So that `delete` still finds the turn after its run was evicted."""
    size: int


def _weigh(*values: object) -> int:
    """Roughly the bytes that the values hold in memory. Walking them in Python is far slower."""
    try:
        text = orjson.dumps(values, default=str)
    except TypeError:  # a lone surrogate, or an integer over 64 bits
        text = ascii(values).encode()
    return len(text) + 40 * text.count(b",") + 200 * text.count(b"{")


class MemoryStore:
    """Keeps the latest finished runs, up to `max_runs` and about `max_bytes`, and all others.

    Threads outlive their runs: they have half of `max_bytes` again, and the idlest goes first.
    """

    def __init__(self, max_runs: int = 10_000, max_bytes: int = 64 * 2**20) -> None:
        if max_runs < 1 or max_bytes < 1:
            raise ConfigError("max_runs and max_bytes must be positive.")
        self._max_runs = max_runs
        self._max_bytes = max_bytes
        self._lock = threading.Lock()
        self._runs: dict[str, _Entry] = {}
        self._finished: OrderedDict[str, int] = OrderedDict()  # their sizes, oldest first
        self._finished_bytes = 0
        self._open: dict[str, _Entry] = {}  # the runs that have open calls
        self._threads: OrderedDict[str, deque[_Said]] = OrderedDict()
        self._thread_bytes = 0
        self._leases: dict[str, tuple[Lease, float]] = {}
        self._definitions: dict[str, JsonObject] = {}

    async def acquire(
        self, key: str, ttl: float, *, evict: str | None = None, turns: int = 0
    ) -> Lease | None:
        with self._lock:
            holder, expires = self._leases.get(key, (None, 0.0))
            if holder and expires > time.monotonic():
                evicted = self._runs.get(evict) if evict else None
                if evicted is None or evicted.lease != holder:
                    return None
            lease = Lease(key, secrets.randbits(63))
            self._leases[key] = (lease, time.monotonic() + ttl)
        return replace(lease, turns=tuple(await self.turns(key, turns))) if turns else lease

    async def renew(self, lease: Lease, ttl: float) -> bool:
        with self._lock:
            if held := self._holds(lease):
                self._leases[lease.key] = (lease, time.monotonic() + ttl)
            return held

    async def release(self, lease: Lease) -> None:
        with self._lock:
            if self._holds(lease):
                del self._leases[lease.key]

    async def commit(self, commit: Commit) -> None:
        lease = commit.lease
        with self._lock:
            entry, held = self._runs.get(commit.run.id), self._holds(lease)
            if new := news(commit, entry.stored if entry else None, held):
                self._write(entry or _Entry(new.run), new)
            if lease and held and commit.release:
                del self._leases[lease.key]

    async def get(self, id: str) -> Record | None:
        with self._lock:
            entry = self._runs.get(id)
            if entry is None and id:
                entry = min(
                    (e for e in self._runs.values() if id in e.calls or id == e.run.trace_id),
                    key=lambda e: (e.run.parent is not None, e.run.started, e.run.id),
                    default=None,
                )
            return Record(entry.run, entry.steps) if entry else None

    async def find(self, query: Query, limit: int = 50) -> list[Run]:
        with self._lock:
            runs = (e.run for e in reversed(self._runs.values()) if self._matches(e, query))
            return heapq.nlargest(limit, runs, key=lambda run: (run.started, run.id))

    async def turns(self, thread_key: str, limit: int, before: float | None = None) -> list[Turn]:
        with self._lock:
            turns = (said.turn for said in reversed(self._threads.get(thread_key, ())))
            return list(islice((t for t in turns if before is None or t.at < before), limit))[::-1]

    async def open_effects(self, effect: str) -> list[OpenEffect]:
        with self._lock:
            return [
                OpenEffect(id, e.run.id, call.status == "unknown" or not self._alive(e.lease))
                for e in self._open.values()
                for id in e.open
                if (call := e.calls[id]).effect == effect
            ]

    async def definitions(self, versions: Collection[str]) -> dict[str, JsonObject]:
        with self._lock:
            return {v: self._definitions[v] for v in versions if v in self._definitions}

    async def tool_stats(self, since: float, tenant: str | None = None) -> dict[str, ToolStats]:
        ran: dict[str, list[Call]] = defaultdict(list)
        with self._lock:
            for entry in self._runs.values():
                run = entry.run
                if not run.parent and run.started >= since and tenant in (None, run.caller.tenant):
                    for call in entry.calls.values():
                        if call.status in ("ok", "error", "unknown"):
                            ran[call.tool].append(call)
        return {
            tool: ToolStats(
                calls=len(calls),
                failures=sum(call.status != "ok" for call in calls),
                mean_ms=sum(call.ms for call in calls) / len(calls),
                max_ms=max(call.ms for call in calls),
            )
            for tool, calls in ran.items()
        }

    async def delete(self, query: Query, *, unfinished: bool = False) -> int:
        with self._lock:
            doomed = {
                id: entry
                for id, entry in self._runs.items()
                if (unfinished or entry.finished) and self._matches(entry, query)
            }

            def stays(run: Run) -> bool:
                if run.id in self._runs:
                    return run.id not in doomed
                return not self._matches(_Entry(run), query)

            kept = ((k, deque(s for s in t if stays(s.run))) for k, t in self._threads.items())
            self._threads = OrderedDict((key, thread) for key, thread in kept if thread)
            self._thread_bytes = sum(s.size for thread in self._threads.values() for s in thread)
            for id, entry in doomed.items():
                self._forget(id)
                if entry.lease and self._holds(entry.lease):  # or its holder would write it back
                    del self._leases[entry.lease.key]
            return len(doomed)

    async def close(self) -> None:
        """There is nothing to let go of, and the runs stay."""

    def _holds(self, lease: Lease | None) -> bool:
        return lease is not None and self._leases.get(lease.key, (None,))[0] == lease

    def _alive(self, lease: Lease | None) -> bool:
        if lease is None or not self._holds(lease):
            return False
        return self._leases[lease.key][1] > time.monotonic()

    def _write(self, entry: _Entry, commit: Commit) -> None:
        run = commit.run
        entry.run, entry.lease = run, commit.lease
        entry.steps += commit.steps
        entry.size += _weigh(run.text, run.caller.attributes, commit.steps)
        for call in commit.calls:
            entry.calls[call.id] = call
            others = tuple(id for id in entry.open if id != call.id)
            entry.open = (*others, call.id) if is_open(call, commit, entry.open) else others
        self._definitions.update(commit.definitions)
        if commit.turn and (key := run.thread_key):
            self._append(key, commit.turn, run)

        self._forget(run.id)
        self._runs[run.id] = entry
        if entry.open:
            self._open[run.id] = entry
        if entry.finished:
            self._finished[run.id] = entry.size
            self._finished_bytes += entry.size
        while len(self._finished) > (
            self._max_runs if self._finished_bytes <= self._max_bytes else 1
        ):
            self._forget(next(iter(self._finished)))

    def _forget(self, id: str) -> None:
        self._runs.pop(id, None)
        self._open.pop(id, None)
        self._finished_bytes -= self._finished.pop(id, 0)

    def _append(self, key: str, turn: Turn, run: Run) -> None:
        thread = self._threads.setdefault(key, deque())
        if any(said.turn.at == turn.at and said.turn.run_id == turn.run_id for said in thread):
            return
        thread.append(_Said(turn, run, _weigh(turn, run)))
        self._thread_bytes += thread[-1].size
        self._threads.move_to_end(key)
        if len(thread) > _TURNS_PER_THREAD:
            self._thread_bytes -= thread.popleft().size
        while self._thread_bytes > self._max_bytes // 2:
            idlest, turns = next(iter(self._threads.items()))
            if idlest == key and len(turns) == 1:
                break
            self._thread_bytes -= turns.popleft().size
            if not turns:
                del self._threads[idlest]

    def _matches(self, entry: _Entry, q: Query) -> bool:
        run = entry.run
        return (
            q.status in (None, run.status)
            and q.tenant in (None, run.caller.tenant)
            and q.caller in (None, run.caller.id)
            and q.thread in (None, run.thread)
            and q.path in (None, run.path)
            and q.trace_id in (None, run.trace_id)
            and q.parent in (None, run.parent)
            and q.forks in (None, run.parent is not None)
            and q.background in (None, run.background)
            and (q.tool is None or q.tool in run.tools)
            and (q.since is None or run.started >= q.since)
            and (q.until is None or run.started < q.until)
            and (q.before is None or (run.started, run.id) < q.before)
            and (q.text is None or q.text.casefold() in masked(run.text, run.secrets).casefold())
            and (not q.abandoned or (run.status == "running" and not self._alive(entry.lease)))
            and (not q.call_status or self._has_call(entry, q.call_status))
        )

    def _has_call(self, entry: _Entry, status: str) -> bool:
        lost = status == "unknown" and bool(entry.open) and not self._alive(entry.lease)
        return lost or status in entry.statuses
