"""Background runs. The store is their queue: a run with no lease is given to an executor."""

import asyncio
import logging
import sys
import time
from collections.abc import AsyncIterator, Container
from typing import Protocol

from ...core.caller import Caller
from ...core.errors import Conflict
from ...core.runs import Run
from ...core.steps import RunStatus
from ...rail import Rail
from ...runs import commands
from ...runs.expiry import end_expired
from ...runtime.app import App
from ...store import MemoryStore
from ...store.base import Query, each_run
from ..inflight import InFlight
from ..logs import log

_SWEEP_SECONDS = 60


class Executor(Protocol):
    @property
    def taken(self) -> Container[str]:
        """The ids of the runs that were submitted already."""

    async def submit(self, run_id: str, caller: Caller | None = None) -> bool:
        """Have a run carried out. Submitting it twice does no harm. False means try later."""


async def carry_out(app: App, run_id: str, caller: Caller | None = None) -> RunStatus:
    """Start or resume a run. `caller` brings the credentials that are never stored."""
    run = (await commands.load(app, run_id, caller)).run
    if run.status != "running":
        return run.status
    return (await commands.resume(app, run_id, None, caller, unattended=True)).status


class InProcess:
    def __init__(self, rail: Rail, in_flight: InFlight) -> None:
        self._rail = rail
        self._in_flight = in_flight
        self.taken: set[str] = set()

    async def submit(self, run_id: str, caller: Caller | None = None) -> bool:
        if run_id not in self.taken:
            self.taken.add(run_id)
            self._in_flight.launch(self._run(run_id, caller))
        return True

    async def _run(self, run_id: str, caller: Caller | None) -> None:
        try:
            while not await self._attempt(run_id, caller):
                await asyncio.sleep(1)
        finally:
            self.taken.discard(run_id)

    async def _attempt(self, run_id: str, caller: Caller | None) -> bool:
        """False if its thread stayed busy. After any other error, the run is picked up later."""
        try:
            await carry_out(self._rail.app, run_id, caller)
        except Exception as error:
            log(logging.WARNING, "run_postponed", run_id=run_id, error_type=type(error).__name__)
            return not isinstance(error, Conflict)
        return True


async def pick_up(rail: Rail, executor: Executor, in_flight: InFlight) -> None:
    """Keep submitting the runs that a restart, a crash or an outage left behind."""
    pause = rail.app.limits.lease_ttl / 4
    until = time.time()
    while True:
        try:
            async for run in _left_behind(rail.app, until, executor.taken):
                if not (in_flight.room and await executor.submit(run.id)):
                    break
        except Exception as error:
            log(logging.ERROR, "pick_up_failed", error_type=type(error).__name__)
        if isinstance(rail.app.store, MemoryStore):  # no crash or outage can leave a run in it
            return
        until = time.time()  # a run newer than the pause is still with whoever accepted it
        await asyncio.sleep(pause)


async def end_expired_pauses(rail: Rail) -> None:
    while True:
        await asyncio.sleep(min(rail.app.limits.consent_ttl, _SWEEP_SECONDS))
        try:
            await end_expired(rail.app, Query(until=time.time() - rail.app.limits.consent_ttl))
        except Exception as error:
            log(logging.ERROR, "expiry_failed", error_type=type(error).__name__)


async def _left_behind(app: App, until: float, taken: Container[str]) -> AsyncIterator[Run]:
    """Oldest first, which keeps a thread's order."""
    query = Query(background=True, abandoned=True, forks=False, until=until)
    for run in reversed([run async for run in each_run(app.store, query, sys.maxsize)]):
        if run.id in taken or run.id in app.leases.running:
            continue
        # Until its first commit, a run that is under way elsewhere looks abandoned too.
        if lease := await app.store.acquire(run.lease_key, app.limits.lease_ttl):
            await app.store.release(lease)
            yield run
