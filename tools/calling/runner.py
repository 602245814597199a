"""Running valid calls, each behind its tool's guard and cache."""

import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from ...core.caller import Context
from ...core.calls import Call
from ...core.copies import changed
from ...core.limits import Limits
from ...core.loops import Gate
from ...core.resilience import Breakers, BreakerState
from ...core.secrets import Redactor, credentials_in
from ...core.values import clip, digest
from ..tool import Tool
from .cache import Cache
from .guard import Guard

_ERROR_CHARS = 4_000


class Runner:
    """Runs an app's calls. It keeps each tool's guard and cache, and masks credentials."""

    def __init__(
        self,
        limits: Limits,
        credentials: Collection[str],
        on_breaker: Callable[[str, BreakerState], None],
    ) -> None:
        self._limits = limits
        self._credentials = credentials
        self._on_breaker = on_breaker
        self._guards: dict[Tool, Guard] = {}
        self._caches: dict[Tool, Cache] = {}
        self._turns: dict[Tool, Gate] = {}

    async def run(self, tool: Tool, call: Call, context: Context, deadline: float) -> Call:
        """The call with its outcome. A tool's failure is never raised."""
        started, clock = time.time(), time.perf_counter()
        arguments = {**call.arguments, **tool.bound_arguments(context.caller, call.basis)}
        attempt = partial(self._guard(tool).call, arguments, context, deadline)
        cached = None
        try:
            if tool.cache:
                cache = self._caches.get(tool) or self._caches.setdefault(tool, Cache(tool.cache))
                caller = context.caller
                state = context.state if tool.context_parameter else call.basis
                key = (caller.key(), digest(arguments, caller.scopes, state, size=32))
                outcome, cached = await cache.get(key, attempt, deadline)
            else:
                outcome = await attempt()
        finally:
            if not tool.read_only:  # callers must see their own writes
                for stale in list(self._caches.values()):
                    stale.forget(context.caller.key())
        redactor = Redactor.for_results(context)
        call = changed(
            call,
            status="ok",
            result=redactor.redact(outcome.result),
            attempts=outcome.attempts,
            cache=cached,
            attachments=outcome.attachments,
            changes=redactor.redact(outcome.changes) if outcome.changes else {},
            started=started,
            ms=(time.perf_counter() - clock) * 1000,
        )
        if any(a.error for a in call.attempts):
            clean = partial(self.scrubbed, context=context, strictly=True)
            tries = tuple(replace(a, error=a.error and clean(a.error)) for a in call.attempts)
            call = replace(call, attempts=tries)
        if failure := outcome.failure:
            lost = failure.outcome == "unknown" and not tool.read_only
            message = self.scrubbed(failure.message, context)
            return call.ended(failure.type, message, in_doubt=lost)
        return call

    @asynccontextmanager
    async def turn(self, tool: Tool) -> AsyncIterator[bool]:
        """Holds a side effect's `concurrency` slot, so that its checks run inside the slot too.

        Yields whether the tool has such slots.
        """
        if tool.read_only or not tool.concurrency:
            yield False
            return
        gate = self._turns.setdefault(tool, Gate(tool.concurrency))
        await gate.enter()
        try:
            yield True
        finally:
            gate.leave()

    def unobserved(self) -> "Runner":
        """With breakers of its own. It shares the caches, so that its writes clear them."""
        other = Runner(self._limits, self._credentials, lambda *_: None)
        other._caches = self._caches
        return other

    def scrubbed(self, text: str, context: Context, strictly: bool = False) -> str:
        """Without known credentials; `strictly`, without any text from the app's own objects."""
        own = [
            *credentials_in(context.app, every_text=strictly or isinstance(context.app, str)),
            *credentials_in(context.caller.attributes),
        ]
        return clip(Redactor([*self._credentials, *own]).redact_error(text), _ERROR_CHARS)

    def _guard(self, tool: Tool) -> Guard:
        if tool not in self._guards:
            breakers = Breakers(self._limits, partial(self._on_breaker, tool.name))
            self._guards.setdefault(tool, Guard(tool, breakers))
        return self._guards[tool]
