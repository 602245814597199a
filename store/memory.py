"""A bounded store in this process's memory. It keeps copies, and gives out copies."""

import heapq
import secrets
import sys
import threading
import time
from collections import OrderedDict, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TypeAlias

from ..core.calls import Call
from ..core.copies import Sealed, copied, sealed
from ..core.errors import ConfigError, Conflict, LeaseLost
from ..core.masking import Substitutes
from ..core.messages import Turn
from ..core.runs import Record, Run
from ..core.steps import Step, Update
from ..core.values import JsonObject, clip
from .base import Commit, Lease, OpenEffect, Query, ToolStats
from .commits import Stored, is_listed, is_open, news
from .deleting import Gone, conversation_of, recall_in, without
from .eviction import Room, Spent
from .secrecy import Secrecy, has_text

_TURNS_PER_THREAD = 200
_OVERHEAD = 1_500
"""Roughly the bytes of the objects around a run or a turn."""
_RECEIPT_CHARS = 2_000
_DELETED_IDS = 10_000

_TurnKey: TypeAlias = tuple[str, str, float]
"""Its thread's key, its run's id and its time."""


@dataclass(slots=True)
class _Entry:
    run: Run
    steps: list[Sealed[tuple[Step, ...]]] = field(default_factory=list)
    last_step: int = -1
    lease: Lease | None = None
    calls: dict[str, Call] = field(default_factory=dict)
    """Without their arguments and results."""
    open: tuple[str, ...] = ()
    recalls: tuple[str, ...] = ()

    @property
    def record(self) -> Record:
        return Record(_own(self.run), tuple(step for some in self.steps for step in some.open()))

    @property
    def size(self) -> int:
        return _weigh(self.run) + sum(len(some.data) for some in self.steps) + 400 * len(self.calls)

    @property
    def stored(self) -> Stored:
        run, number = self.run, self.lease.number if self.lease else None
        return Stored(run.seed, number, self.last_step, run.updated, run.status)

    @property
    def statuses(self) -> set[str]:
        return {c.status for c in self.calls.values() if is_listed(c.status, c.id in self.open)}

    @property
    def finished(self) -> bool:
        return self.run.status in ("done", "failed") and not self.open

    @property
    def expires(self) -> float | None:
        """When the last question of a pause expires."""
        if self.run.status != "paused" or self.open:
            return None
        return max((c.awaited.expires for c in self.calls.values() if c.awaited), default=None)


@dataclass(frozen=True, slots=True)
class _Said:
    turn: Sealed[Turn]
    run: Run
    """So that `delete` still finds the turn after its run was evicted."""


def _own(run: Run) -> Run:
    """Most runs hold nothing that can be changed, but for a caller's empty attributes."""
    if run.caller.attributes or run.call or run.earlier_callers:
        return copied(run)
    return replace(run, caller=replace(run.caller))


def _weigh(run: Run) -> int:
    size = _OVERHEAD + sum(
        map(sys.getsizeof, (run.text, run.answer, run.instructions, *run.secrets))
    )
    return size + (4 * len(sealed(run).data) if run.caller.attributes or run.call else 0)


def _owner(run: Run) -> tuple[str, str]:
    return run.caller.tenant, run.caller.id


def _receipt(entry: _Entry) -> _Entry:
    """How a run ended, which is all that a request that is sent again needs."""
    record, calls = entry.record, tuple(entry.calls.values())
    state = record.state
    expired = state.status == "paused"
    update: Update = {
        "path": state.path,
        "status": "failed" if expired else state.status,
        "error": "expired" if expired else state.error,
        "answer": "" if expired else clip(state.answer, _RECEIPT_CHARS),
        "calls": calls,
    }
    run = replace(
        record.run,
        text=clip(record.run.text, _RECEIPT_CHARS),
        answer=update["answer"],
        status=update["status"],
        instructions="",
        call=None,
        secrets=(),
    )
    held = Substitutes.masks(record.run.secrets).found_in(run)
    step = Step(0, "execute", "end", "evicted", update, run.updated, 0.0, "outside")
    steps: tuple[Step, ...] = (step,)
    return _Entry(replace(run, secrets=tuple(held)), [sealed(steps)], 0, None, entry.calls)


class MemoryStore:
    """Keeps finished runs, up to `max_runs` and about `max_bytes`, and all others.

    Threads outlive their runs, and so do the receipts of idempotency keys: each have half of
    `max_bytes` again. Everywhere, the caller who holds the most is the first to lose some.
    """

    def __init__(self, max_runs: int = 10_000, max_bytes: int = 64 * 2**20) -> None:
        if max_runs < 1 or max_bytes < 1:
            raise ConfigError("max_runs and max_bytes must be positive.")
        self._lock = threading.Lock()
        self._runs: dict[str, _Entry] = {}
        self._run_room: Room[str] = Room(max_runs, max_bytes)
        self._open: dict[str, _Entry] = {}  # the runs that have open calls
        self._pauses: list[tuple[float, str]] = []  # a heap, by when they expire
        self._receipts: dict[str, _Entry] = {}
        self._receipt_room: Room[str] = Room(sys.maxsize, max_bytes // 2 + 1)
        self._spent = Spent()
        self._threads: dict[str, dict[_TurnKey, _Said]] = {}
        self._turn_room: Room[_TurnKey] = Room(sys.maxsize, max_bytes // 2 + 1)
        self._secret: dict[str, dict[str, _Entry]] = {}
        """The runs that hold secrets, by their thread's key and by each run that they recalled."""
        self._deleted: OrderedDict[str, None] = OrderedDict()  # the latest, for runs under way
        self._leases: dict[str, tuple[Lease, float]] = {}
        self._definitions: dict[str, Sealed[JsonObject]] = {}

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
                goes_on = new.steps[0].index > 0 if new.steps else new.run.id in self._receipts
                if entry is None and goes_on:
                    raise LeaseLost(f"Run {new.run.id} is no longer in the store.")
                self._write(entry or _Entry(new.run), new)
            if lease and held and commit.release:
                del self._leases[lease.key]

    async def get(self, id: str) -> Record | None:
        with self._lock:
            entry = self._runs.get(id) or self._receipts.get(id)
            if entry is None and id in self._spent:
                raise Conflict(
                    f"Run {id} was made under an idempotency key and may have taken effect, "
                    "but the memory store has no room left for its outcome."
                )
            if entry is None and id:
                entry = min(
                    (e for e in self._runs.values() if id in e.calls or id == e.run.trace_id),
                    key=lambda e: (e.run.parent is not None, e.run.started, e.run.id),
                    default=None,
                )
            if entry is None:
                return None
            record = entry.record
            return Record(self._secrecy().completed(record.run, record.steps), record.steps)

    async def find(self, query: Query, limit: int = 50) -> list[Run]:
        with self._lock:
            secrecy = self._secrecy()
            entries = self._open if query.call_status == "unknown" else self._runs
            runs = (e.run for e in reversed(entries.values()) if self._matches(e, query))
            if query.text:
                runs = (run for run in runs if has_text(secrecy.completed(run), query))
            newest = heapq.nlargest(limit, runs, key=lambda run: (run.started, run.id))
            return [_own(secrecy.completed(run)) for run in newest]

    async def turns(self, thread_key: str, limit: int, before: float | None = None) -> list[Turn]:
        with self._lock:
            thread = reversed(self._threads.get(thread_key, {}).items())
            earlier = (said for (_, _, at), said in thread if before is None or at < before)
            return [said.turn.open() for said in islice(earlier, limit)][::-1]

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
            return {v: self._definitions[v].open() for v in versions if v in self._definitions}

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
            entries = self._receipts | self._runs
            turns = {key: s for thread in self._threads.values() for key, s in thread.items()}
            evicted = {s.run.id: _Entry(s.run) for s in turns.values() if s.run.id not in entries}
            doomed: dict[str, _Entry] = {}
            gone: dict[tuple[str, str], Gone] = defaultdict(Gone)
            # A fork comes after its parent.
            for entry in sorted((entries | evicted).values(), key=lambda e: e.run.started):
                run = entry.run
                free = unfinished or entry.finished or run.id in evicted
                idle = run.status == "paused" and not entry.open  # nothing resumes a fork
                if (free and self._matches(entry, query)) or (
                    run.parent in doomed and (free or idle)
                ):
                    doomed[run.id] = entry
                    gone[_owner(run)].add(run)
            count = len(doomed.keys() & self._runs.keys())
            for key, said in turns.items():
                if said.run.id in doomed:
                    self._drop_turn(key)
                elif (theirs := gone.get(_owner(said.run))) and theirs.may_be_in(said.run):
                    known = Substitutes.masks({*said.run.secrets, *theirs.secrets})
                    held = tuple(known.found_in(said.turn.open()))
                    self._threads[key[0]][key] = _Said(said.turn, replace(said.run, secrets=held))
            for id, entry in doomed.items():
                self._forget(id)
                self._receipts.pop(id, None)
                self._receipt_room.remove(id)
                self._deleted[id] = None
                if entry.lease and self._holds(entry.lease):  # or its holder would write it back
                    del self._leases[entry.lease.key]
            while len(self._deleted) > _DELETED_IDS:
                self._deleted.popitem(last=False)
            for entry in entries.values():
                if (theirs := gone.get(_owner(entry.run))) and theirs.may_be_in(entry.run):
                    self._erase(entry, theirs)
            return count

    async def close(self) -> None:
        """There is nothing to let go of, and the runs stay."""

    def _holds(self, lease: Lease | None) -> bool:
        return lease is not None and self._leases.get(lease.key, (None,))[0] == lease

    def _alive(self, lease: Lease | None) -> bool:
        if lease is None or not self._holds(lease):
            return False
        return self._leases[lease.key][1] > time.monotonic()

    def _write(self, entry: _Entry, commit: Commit) -> None:
        self._forget(commit.run.id)
        entry.run, entry.lease = _own(commit.run), commit.lease
        if commit.steps:
            entry.steps.append(sealed(commit.steps))
            entry.last_step = commit.steps[-1].index
            entry.recalls = entry.recalls or recall_in(commit.steps).runs
        for id in (id for step in commit.steps for id in step.update.get("dropped", ())):
            entry.calls.pop(id, None)
        for call in commit.calls:
            entry.calls[call.id] = Call(
                call.id,
                call.tool,
                {},
                call.status,
                error_type=call.error_type,
                version=call.version,
                effect=call.effect,
                consents=call.consents,
                ms=call.ms,
            )
            others = tuple(id for id in entry.open if id != call.id)
            entry.open = (*others, call.id) if is_open(call, commit, entry.open) else others
        for version in commit.definitions.keys() - self._definitions.keys():
            self._definitions[version] = sealed(commit.definitions[version])

        self._runs[entry.run.id] = entry
        self._deleted.pop(entry.run.id, None)  # its idempotency key was used anew
        self._note_secrets(entry)
        if deleted := {id for id in entry.recalls if id in self._deleted}:
            self._erase(entry, Gone(deleted))
        if commit.turn and (key := entry.run.thread_key):
            self._append(key, commit.turn, entry.run)
        if entry.open:
            self._open[entry.run.id] = entry
        if (expires := entry.expires) is not None:
            heapq.heappush(self._pauses, (expires, entry.run.id))
        self._let_expired_pauses_go()
        if entry.finished:
            self._make_room(entry)

    def _let_expired_pauses_go(self) -> None:
        while self._pauses and self._pauses[0][0] <= time.time():
            expires, id = heapq.heappop(self._pauses)
            if (entry := self._runs.get(id)) and entry.expires == expires:
                self._make_room(entry)
        if len(self._pauses) > 2 * len(self._runs) + 100:  # most have been answered
            waiting = ((entry.expires, id) for id, entry in self._runs.items())
            self._pauses = sorted((at, id) for at, id in waiting if at and at > time.time())

    def _make_room(self, entry: _Entry) -> None:
        for id in self._run_room.add(entry.run.id, _owner(entry.run), entry.size):
            evicted = self._runs[id]
            self._forget(id)
            keyed = evicted.run.input_digest or evicted.run.reply_key
            if keyed and any(call.effect for call in evicted.calls.values()):
                receipt = self._receipts[id] = _receipt(evicted)
                for dropped in self._receipt_room.add(id, _owner(receipt.run), receipt.size):
                    if self._receipts.pop(dropped).run.input_digest:
                        self._spent.add(dropped)

    def _forget(self, id: str) -> None:
        if entry := self._runs.pop(id, None):
            self._open.pop(id, None)
            self._run_room.remove(id)
            for name in self._scopes(entry) if self._secret else ():
                self._secret.get(name, {}).pop(id, None)
                if not self._secret.get(name, True):
                    del self._secret[name]

    def _erase(self, entry: _Entry, gone: Gone) -> None:
        record = without(entry.record, gone)
        entry.run, entry.steps = record.run, [sealed(record.steps)]
        if entry.run.id in self._runs:
            self._note_secrets(entry)

    def _note_secrets(self, entry: _Entry) -> None:
        for name in self._scopes(entry) if entry.run.secrets else ():
            self._secret.setdefault(name, {})[entry.run.id] = entry

    def _scopes(self, entry: _Entry) -> Collection[str]:
        run = entry.run
        if run.parent is not None:
            return ()
        return entry.recalls if conversation_of(run) is None else [run.lease_key]

    def _secrecy(self) -> Secrecy:
        def secrets(name: str) -> Iterator[str]:
            for entry in self._secret.get(name, {}).values():
                yield from entry.run.secrets
            for said in self._threads.get(name, {}).values():  # turns outlive their runs
                yield from said.run.secrets

        return Secrecy(lambda id: e.run if (e := self._runs.get(id)) else None, secrets, secrets)

    def _append(self, thread_key: str, turn: Turn, run: Run) -> None:
        thread = self._threads.setdefault(thread_key, {})
        if (key := (thread_key, turn.run_id, turn.at)) in thread:
            return
        said = thread[key] = _Said(sealed(turn), run)
        if len(thread) > _TURNS_PER_THREAD:
            self._drop_turn(next(iter(thread)))
        for evicted in self._turn_room.add(key, _owner(run), len(said.turn.data) + _weigh(run)):
            self._drop_turn(evicted)

    def _drop_turn(self, key: _TurnKey) -> None:
        self._turn_room.remove(key)
        del self._threads[key[0]][key]
        if not self._threads[key[0]]:
            del self._threads[key[0]]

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
            and (q.mark is None or q.mark in run.marks)
            and (q.tool is None or q.tool in run.tools)
            and (q.since is None or run.started >= q.since)
            and (q.until is None or run.started < q.until)
            and (q.before is None or (run.started, run.id) < q.before)
            and has_text(run, q)
            and (not q.abandoned or (run.status == "running" and not self._alive(entry.lease)))
            and (not q.call_status or self._has_call(entry, q.call_status))
        )

    def _has_call(self, entry: _Entry, status: str) -> bool:
        lost = status == "unknown" and bool(entry.open) and not self._alive(entry.lease)
        return lost or status in entry.statuses
