"""Doing imports, compilation and the store's set-up before the first request arrives."""

from contextlib import suppress
from dataclasses import replace

from ..core.errors import StoreError
from ..rail import Rail
from ..runs.request import Request
from ..runs.start import start
from ..runtime.hooks import Checks
from ..store import MemoryStore
from ..telemetry.observer import Observer


async def warm(rail: Rail) -> None:
    """Run the graph once on a tool that cannot exist, leaving no record, metric or trace."""
    aside = replace(rail.app, store=MemoryStore(), observer=Observer.silent(), checks=Checks())
    await start(aside, Request(tool="warming up"))
    rail.match("warming up")
    rail.select("warming up")
    with suppress(StoreError):  # /readyz reports this until the store is back
        await rail.app.store.get("warming up")
