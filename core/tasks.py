"""Running async work in tasks of its own."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Awaitable, Callable, Coroutine, Iterable
from contextvars import Context
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


async def in_own_task(work: Callable[[], Awaitable[T]], context: Context | None = None) -> T:
    """Await `work` in a new task, since before Python 3.13 a `TaskGroup` whose child fails leaves
    its task marked as cancelled."""

    async def caught() -> T | SystemExit:
        try:
            return await work()
        except SystemExit as error:  # out of a task, it would stop the event loop
            return error

    value = await asyncio.create_task(caught(), context=context)
    if isinstance(value, SystemExit):
        raise value
    return value


async def map_limited(
    work: Callable[[T], Coroutine[Any, Any, R]], items: Iterable[T] | AsyncIterable[T], at_once: int
) -> list[R]:
    """The results, in order. Items are read as places come free, and an error stops the rest."""
    places, tasks = asyncio.Semaphore(at_once), []
    try:
        async with asyncio.TaskGroup() as group:
            async for item in items if isinstance(items, AsyncIterable) else _each(items):
                await places.acquire()
                tasks.append(group.create_task(work(item)))
                tasks[-1].add_done_callback(lambda _: places.release())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


async def _each(items: Iterable[T]) -> AsyncIterator[T]:
    for item in items:
        yield item
