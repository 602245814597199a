"""Taking the lease of a run, which is its thread's if it has one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..core.runs import Run
from ..runtime.app import App
from ..runtime.leases import Hold
from .failure_notices import crashes_on
from .threads import LATEST

BRIEF_WAIT = 1.0
"""Seconds to wait for a lease, for upkeep that is skipped if the run stays busy."""


@asynccontextmanager
async def holding(
    app: App, run: Run, evict: bool = False, wait: float | None = None
) -> AsyncIterator[Hold]:
    """Raises `Conflict` if it stays busy: by default, for longer than a run can take."""
    limits = app.limits
    wait = limits.deadline + limits.lease_ttl if wait is None else wait
    turns = LATEST if run.thread_key else 0
    evicted = run.id if evict else None
    hold = await app.leases.take(run.lease_key, limits.lease_ttl, wait, evicted, turns)
    try:
        if turns and hold.lease.taken_over:
            hold.crashes = await crashes_on(app, run)
        yield hold
    finally:
        await hold.release()
