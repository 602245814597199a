"""The breakers of one tool, kept apart so that one caller's failures stop nobody else."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cachetools import TTLCache

from ...core.caller import Caller
from ...core.limits import Limits
from ...core.resilience import Breaker, BreakerState
from .failures import Failure

_TRACKED = 10_000
_COOLDOWNS_KEPT = 10
Owner = tuple[str, str | None]
"""A tenant, and one of its callers or all of them."""


@dataclass(slots=True)
class _Failing:
    breaker: Breaker
    callers: set[str] = field(default_factory=set)


class Breakers:
    """A caller's opens on their own failures. A tenant's opens when the tool's service has been
    out of reach for `breaker_threshold` different callers in a row."""

    def __init__(self, limits: Limits, on_change: Callable[[BreakerState], None]) -> None:
        self._limits = limits
        self._on_change = on_change
        self._lock = threading.RLock()
        kept = limits.breaker_cooldown * _COOLDOWNS_KEPT
        self._failing: TTLCache[Owner, _Failing] = TTLCache(_TRACKED, max(kept, 300))
        self._tripped: TTLCache[Owner, BreakerState] = TTLCache(_TRACKED, kept)
        self._reported: BreakerState = "closed"
        on_change("closed")

    def admit(self, caller: Caller) -> bool:
        with self._lock:
            known = (self._failing.get(owner) for owner in _owners(caller))
            return all(failing.breaker.admits() for failing in known if failing)

    def record(self, caller: Caller, failure: Failure | None) -> None:
        own, tenant = _owners(caller)
        with self._lock:
            # "No such order" is a healthy tool's answer.
            if failure is None or (failure.type == "tool_error" and failure.retry == "never"):
                for owner in (own, tenant):
                    self._failing.pop(owner, None)
                    self._changed(owner, "closed")
                return
            self._of(own).breaker.record(healthy=False)
            if failure.type != "exception":  # a bug that this caller's input met is no outage
                shared = self._of(tenant)
                if caller.id not in shared.callers or shared.breaker.state != "closed":
                    shared.callers.add(caller.id)
                    shared.breaker.record(healthy=False)

    def _of(self, owner: Owner) -> _Failing:
        threshold, cooldown = self._limits.breaker_threshold, self._limits.breaker_cooldown
        failing = self._failing[owner] = self._failing.get(owner) or _Failing(
            Breaker(threshold, cooldown, partial(self._changed, owner))
        )
        return failing

    def _changed(self, owner: Owner, state: BreakerState) -> None:
        """The metric has no label for a caller, so it shows a breaker that is not closed."""
        if state == "closed":
            self._tripped.pop(owner, None)
            state = next(iter(self._tripped.values()), state)
        else:
            self._tripped[owner] = state
        if state != self._reported:
            self._reported = state
            self._on_change(state)


def _owners(caller: Caller) -> tuple[Owner, Owner]:
    return (caller.tenant, caller.id), (caller.tenant, None)
