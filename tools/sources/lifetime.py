"""The sources' own event loop, and closing their connections when the process ends."""

import asyncio
import atexit
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress

from ...core.loops import LoopThread

loop = LoopThread("toolrail-sources")
unclosed: set[Callable[[], Awaitable[None]]] = set()
"""The `close` of each source that holds connections or child processes."""


async def _close_all() -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(10):
            await asyncio.gather(*(close() for close in list(unclosed)), return_exceptions=True)


@atexit.register
def _at_exit() -> None:
    if unclosed:
        asyncio.run(_close_all())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=unclosed.clear)  # they are the parent's to close
