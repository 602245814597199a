"""Ending the paused runs that nobody decided on in time."""

import asyncio
import sys
import time
from contextlib import suppress
from dataclasses import replace

from ..core.errors import Conflict, ErrorType
from ..core.runs import Record, Run
from ..runtime.app import App
from ..store.base import Query
from .lease import BRIEF_WAIT, holding
from .resume import end_early

_AT_ONCE = 64


async def end_expired(app: App, query: Query) -> list[Run]:
    """Among the paused runs that match. Returns those that still wait, newest first."""
    paused = await app.store.find(replace(query, status="paused", forks=False), sys.maxsize)
    due = [run for run in paused if may_have_expired(run)]
    ended: set[str | None] = set()
    for first in range(0, len(due), _AT_ONCE):
        batch = due[first : first + _AT_ONCE]
        ended.update(await asyncio.gather(*(end_if_expired(app, run) for run in batch)))
    return [run for run in paused if run.id not in ended]


def may_have_expired(run: Run) -> bool:
    """A summary without `expires` leaves it to the run's steps to tell."""
    return run.status == "paused" and run.parent is None and (run.expires or 0) <= time.time()


async def end_if_expired(app: App, run: Run) -> str | None:
    """The run's id, if it has ended. One whose thread is busy is left for the next time."""
    if run.expires is None and not _has_expired(await app.store.get(run.id)):
        return None
    with suppress(Conflict):
        async with holding(app, run, wait=BRIEF_WAIT) as hold:
            if (record := await app.store.get(run.id)) and _has_expired(record):
                await end_early(app, record, hold, ErrorType.EXPIRED)
                return run.id
    return None


def _has_expired(record: Record | None) -> bool:
    if record is None or record.run.status != "paused":
        return False
    return (record.state.expires or 0) <= time.time()
