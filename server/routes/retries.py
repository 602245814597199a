"""OpenAI's clients send a request again after a timeout, with no idempotency key.

They do count their tries in a header. So a retry waits for the same request, wherever that is
under way, and then takes its run.
"""

import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from ...core.caller import Caller
from ...core.errors import Conflict, StoreError
from ...runtime.app import App
from ...store.base import Query

_HEADER = "x-stainless-retry-count"
_REMEMBERED_SECONDS = 3_600
"""Longer than those clients take, by default, to give up."""


def is_retry(headers: Mapping[str, str]) -> bool:
    return headers.get(_HEADER, "0") != "0"


@asynccontextmanager
async def first_try(app: App, caller: Caller, mark: str, retry: bool) -> AsyncIterator[str | None]:
    """For a retry, the id of the run with this mark, if running it again could repeat an effect."""
    limits, hold = app.limits, None
    try:
        wait = limits.deadline + limits.lease_ttl if retry else 0
        hold = await app.leases.take(mark, limits.lease_ttl, wait)
    except (Conflict, StoreError):  # a first try is a new request, whatever else is under way
        if retry:
            raise
    try:
        yield await _run_that_acted(app, caller, mark) if retry else None
    finally:
        if hold:
            await hold.release()


async def _run_that_acted(app: App, caller: Caller, mark: str) -> str | None:
    since = time.time() - _REMEMBERED_SECONDS
    query = Query(tenant=caller.tenant, caller=caller.id, mark=mark, forks=False, since=since)
    for run in await app.store.find(query, 1):
        if (record := await app.store.get(run.id)) and record.state.acted:
            return run.id
    return None
