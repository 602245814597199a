"""Running users' async code where it cannot disturb the run's own task."""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import Context
from typing import TypeVar

T = TypeVar("T")


async def in_own_task(work: Callable[[], Awaitable[T]], context: Context | None = None) -> T:
    """Before Python 3.13, a `TaskGroup` whose child fails leaves its task marked as cancelled."""

    async def caught() -> T | SystemExit:
        try:
            return await work()
        except SystemExit as error:  # out of a task, it would stop the event loop
            return error

    value = await asyncio.create_task(caught(), context=context)
    if isinstance(value, SystemExit):
        raise value
    return value
