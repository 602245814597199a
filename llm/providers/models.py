"""Asking the models in order, each with a timeout, retries and a breaker."""

import asyncio
import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from ...core.calls import Attempt
from ...core.limits import Limits
from ...core.masking import MASK
from ...core.messages import Exchange, Message
from ...core.resilience import Breaker, BreakerState, backoff
from ...core.runs import Token
from ...core.values import Json, JsonObject, clip
from ...telemetry.spans import Spans
from ..definitions import Definition, Definitions
from ..parsing.reply import first_choice, read_reply
from ..parsing.text import Relay
from .backend import Backend, Failure, Request, failure_of
from .compat import CONCESSIONS, Concession

_ERROR_CHARS = 1_000
_PATIENCE = 5.0
"""The longest `Retry-After` worth waiting for while another model could answer."""
_NO_DEFINITIONS = Definitions((), result_shapes=False)


@dataclass(slots=True)
class _Model:
    backend: Backend
    breaker: Breaker
    concessions: tuple[Concession, ...] = ()
    """Those that it has been found to need."""
    failing: set[str] = field(default_factory=set)
    """The callers whom it has failed since it last answered."""


@dataclass(slots=True)
class _Asking:
    request: Request
    deadline: float
    relay: Relay | None
    caller: str
    attempts: list[Attempt] = field(default_factory=list)


class Models:
    def __init__(
        self,
        models: object,
        limits: Limits,
        spans: Spans,
        on_breaker: Callable[[str, BreakerState], None],
    ) -> None:
        backends: list[Backend] = []
        if models is not None:
            from .configure import backends_of  # an app of rules alone needs no HTTP client

            backends = backends_of(models)
        self._limits = limits
        self._spans = spans
        breaker = partial(Breaker, limits.breaker_threshold, limits.breaker_cooldown)
        self._models = [_Model(b, breaker(partial(on_breaker, b.name))) for b in backends]
        self.names = tuple(backend.name for backend in backends)
        self.secrets = tuple(dict.fromkeys(s for backend in backends for s in backend.secrets))

    def __bool__(self) -> bool:
        return bool(self._models)

    async def ask(
        self,
        messages: Sequence[JsonObject],
        tools: Sequence[Definition],
        *,
        deadline: float,
        on_token: Callable[[Token], None] | None = None,
        caller: str = "",
    ) -> Exchange:
        """Never raises: if no model answers by `deadline` (monotonic), the `reply` is `None`."""
        request = Request(messages, [tool.json for tool in tools])
        asking = _Asking(request, deadline, Relay(on_token) if on_token else None, caller)
        reply, name = None, ""
        for model in self._models:
            reply, name = await self._ask_one(model, asking), model.backend.name
            if reply is not None or time.monotonic() >= deadline:
                break
        if asking.relay:
            asking.relay.settle(_answer(reply, tools))
        versions = tuple(tool.version for tool in tools)
        return Exchange(
            tuple(messages), versions, tuple(asking.attempts), name, reply, *_usage(reply)
        )

    def unobserved(self, spans: Spans) -> "Models":
        """The same connections, with breakers of their own, for calls that are no production."""
        other, limits = copy.copy(self), self._limits
        breaker = partial(
            Breaker, limits.breaker_threshold, limits.breaker_cooldown, lambda _: None
        )
        other._spans = spans
        other._models = [_Model(m.backend, breaker(), m.concessions) for m in self._models]
        return other

    async def close(self) -> None:
        for model in self._models:
            await model.backend.close()

    async def _ask_one(self, model: _Model, asking: _Asking) -> Json:
        # A few callers' failures may be due to their own requests, so others still get to try.
        widespread = len(model.failing) >= max(self._limits.breaker_threshold, 2)
        if (widespread or asking.caller in model.failing) and not model.breaker.admits():
            text = "It failed too often of late, and is being left alone for a while."
            asking.attempts.append(
                Attempt(model.backend.name, time.time(), 0, "circuit_open", text)
            )
            return None
        concessions, failures = model.concessions, 0
        while True:
            request = asking.request
            for concession in concessions:
                request = concession.make(request)
            outcome = await self._attempt(model, request, asking)
            if not isinstance(outcome, Failure):
                if len(concessions) > len(model.concessions):
                    model.concessions = concessions
                return outcome
            if asking.relay:
                asking.relay.settle("")
            if further := _concession_for(outcome, request, concessions):
                concessions += (further,)
                continue
            failures += 1
            wait = backoff(failures, outcome.wait)
            if not self._may_retry(model, outcome, failures, wait, asking.deadline):
                return None
            await asyncio.sleep(wait)

    def _may_retry(
        self, model: _Model, failure: Failure, failures: int, wait: float, deadline: float
    ) -> bool:
        own = model.backend.retries
        if not failure.passing or failures > (self._limits.model_retries if own is None else own):
            return False
        if model is not self._models[-1] and (failure.kind == "timeout" or wait > _PATIENCE):
            return False  # the run's time is better spent on the next model
        return model.breaker.state == "closed" and time.monotonic() + wait < deadline

    async def _attempt(self, model: _Model, request: Request, asking: _Asking) -> Json | Failure:
        backend, relay = model.backend, asking.relay
        started, clock = time.time(), time.monotonic()
        timeout = backend.timeout or self._limits.model_timeout
        allowed = min(timeout, asking.deadline - clock)
        failure = None
        with self._spans.model(backend.name, backend.provider) as span:
            try:
                if allowed <= 0:
                    raise TimeoutError
                async with asyncio.timeout(allowed):
                    reply = await backend.complete(request, relay.add if relay else None)
            except Exception as error:
                failure = failure_of(error)
                span.fail(failure.kind)
            else:
                span.answered(str(first_choice(reply).get("finish_reason"))[:40], *_usage(reply))
        ms = (time.monotonic() - clock) * 1000
        if failure is None:
            self._record(model, asking, healthy=True)
            asking.attempts.append(Attempt(backend.name, started, ms))
            return {} if reply is None else reply
        # A run that left the model little time says nothing about the model's health.
        if failure.kind != "timeout" or allowed >= min(timeout, self._limits.deadline / 2):
            self._record(model, asking, healthy=not failure.passing)
        text = str(failure)
        if text == "TimeoutError":
            text = f"No reply within {max(allowed, 0):.3g} s."
        asking.attempts.append(Attempt(backend.name, started, ms, failure.kind, self._scrub(text)))
        return failure

    def _record(self, model: _Model, asking: _Asking, *, healthy: bool) -> None:
        model.breaker.record(healthy=healthy)
        if healthy:
            model.failing.clear()
        elif len(model.failing) <= self._limits.breaker_threshold:
            model.failing.add(asking.caller)

    def _scrub(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return clip(text, _ERROR_CHARS)


def _concession_for(
    failure: Failure, request: Request, made: Sequence[Concession]
) -> Concession | None:
    if failure.kind != "bad_request":
        return None
    refusal = str(failure).lower()
    return next((c for c in CONCESSIONS if c not in made and c.answers(refusal, request)), None)


def _answer(reply: Json, tools: Sequence[Definition]) -> str:
    offered = [name for tool in tools for name in (tool.name, tool.tool)]
    message = read_reply(reply, _NO_DEFINITIONS, offered, str)
    return message.content if isinstance(message, Message) and not message.proposals else ""


def _usage(reply: Json) -> tuple[int, int]:
    usage = reply.get("usage") if isinstance(reply, dict) else None
    if not isinstance(usage, dict):
        return 0, 0
    return _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))


def _count(tokens: Json) -> int:
    return int(tokens) if isinstance(tokens, int | float) and 0 <= tokens < 2**31 else 0
