"""`Service`: the rail, its limits and its rule files, and the work that goes on beside requests."""

import asyncio
import contextvars
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.util import find_spec

from ..core.errors import ConfigError
from ..core.runs import Result
from ..rail import Rail
from ..runs.request import Request
from ..runs.start import accept
from ..store import MemoryStore
from .auth import Access, Authenticate
from .inflight import Flights
from .metrics import metrics_in
from .reloading import Reloader, RuleFiles
from .settings import Settings
from .warming import warm
from .workers.background import Executor, InProcess, end_expired_pauses, pick_up


class Service:
    def __init__(
        self,
        rail: Rail,
        settings: Settings,
        authenticate: Authenticate | None = None,
        rule_files: RuleFiles | None = None,
    ) -> None:
        self.rail = rail
        self.settings = settings
        self.metrics = metrics_in(rail.registry)
        self.access = Access(settings, authenticate)
        self.flights = Flights(settings.max_runs, self.metrics.in_flight)
        rule_files = rule_files or RuleFiles.found_in(rail)
        self.rules = Reloader(rail, rule_files, self.metrics.reloads) if rule_files else None
        self._executor = _executor(rail, settings, self.flights)
        self._chores: list[asyncio.Task[None]] = []
        self._loop: asyncio.AbstractEventLoop | None = None

    async def accept(self, request: Request) -> Result:
        """Record a background run, and hand it to whoever carries it out."""
        result = await accept(self.rail.app, replace(request, background=True))
        if result.status == "running":
            await self._executor.submit(result.run_id, request.caller)
        return result

    def start(self) -> None:
        """Begin to pick up runs and to watch the rules, unless that has begun."""
        if self._loop is (loop := asyncio.get_running_loop()):
            return
        self._loop, self.flights.draining = loop, False
        chores = [pick_up(self.rail, self._executor, self.flights), end_expired_pauses(self.rail)]
        if self.rules:
            chores.append(self.rules.watch())
        # Not in the context of the request that came first, whose trace they would join.
        self._chores = [loop.create_task(each, context=contextvars.Context()) for each in chores]

    async def drain(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await self.flights.drain(self.settings.drain_seconds)
        await asyncio.gather(*self._chores, return_exceptions=True)

    @asynccontextmanager
    async def running(self, *_: object) -> AsyncIterator[None]:
        """A lifespan: warm up and start, and at the end drain. The rail stays open."""
        await warm(self.rail)
        self.start()
        try:
            yield
        finally:
            await self.drain()
            self._loop = None


def _executor(rail: Rail, settings: Settings, flights: Flights) -> Executor:
    if settings.temporal is None:
        return InProcess(rail, flights)
    if find_spec("temporalio") is None:
        raise ConfigError("Temporal needs temporalio: install the extra toolrail[temporal].")
    if isinstance(rail.app.store, MemoryStore):
        raise ConfigError("Workers cannot share a store in memory: use PostgreSQL.")
    from .workers.temporal import OnTemporal

    return OnTemporal(settings.temporal)
