"""Helpers for code that runs on several event loops: the sync methods' and the callers' own."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine
from concurrent.futures import Future
from functools import wraps
from typing import Any, Generic, ParamSpec, TypeVar

from .errors import ConfigError

T = TypeVar("T")
P = ParamSpec("P")

_WIND_DOWN_SECONDS = 10


class LoopThread:
    """An event loop on a daemon thread, started on first use."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)  # threads do not survive a fork

    def _forget(self) -> None:
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start `work` with the caller's context variables. Cancelling the future cancels it."""
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(
                    target=self._loop.run_forever, name=self._name, daemon=True
                )
                self._thread.start()
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        if threading.current_thread() is self._thread:
            work.close()
            raise ConfigError("A blocking call inside an async tool would hang: await `ainvoke`.")
        started: list[Any] = []

        async def tracked() -> T:
            started.append(asyncio.current_task())
            return await work

        async def ended() -> None:
            if started:
                await asyncio.wait(started, timeout=_WIND_DOWN_SECONDS)
            else:
                work.close()

        future = self.submit(tracked())
        try:
            return future.result()
        finally:
            # After Ctrl-C the caller may close the store or exit, so the work must first record
            # how it ended. A second Ctrl-C does not wait.
            if future.cancel():
                self.submit(ended()).result()


bridge = LoopThread("toolrail")
"""Where the sync methods run, so that connections are kept between calls."""


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The sync form of an async function."""

    @wraps(function, assigned=("__doc__", "__annotations__"))
    def wait(*args: P.args, **kwargs: P.kwargs) -> T:
        return bridge.run(function(*args, **kwargs))

    return wait


class PerLoop(Generic[T]):
    """One `T`, such as an HTTP client, for each event loop. It closes when its loop shuts down."""

    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
        self._make = make
        self._close = close
        self._held: dict[asyncio.AbstractEventLoop, tuple[T, AsyncGenerator[T, None]]] = {}

    @property
    def loops(self) -> list[asyncio.AbstractEventLoop]:
        return list(self._held)

    async def get(self) -> T:
        loop = asyncio.get_running_loop()
        if loop not in self._held:
            keeper = self._keep(loop)
            self._held[loop] = (await anext(keeper), keeper)
        return self._held[loop][0]

    async def _keep(self, loop: asyncio.AbstractEventLoop) -> AsyncGenerator[T, None]:
        # A loop's only shutdown hook: it closes the async generators that it started.
        value = self._make()
        try:
            yield value
        finally:
            self._held.pop(loop, None)
            await self._close(value)

    async def close(self) -> None:
        for loop, (_, keeper) in list(self._held.items()):
            if loop is asyncio.get_running_loop():
                await keeper.aclose()
            elif loop.is_running():
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(keeper.aclose(), loop))


class Gate:
    """A first-come semaphore that tasks of different event loops can share."""

    def __init__(self, size: int) -> None:
        self._free = size
        self._lock = threading.Lock()
        self._waiting: deque[Future[None]] = deque()

    async def enter(self) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            turn: Future[None] = Future()
            self._waiting.append(turn)
        try:
            await asyncio.wrap_future(turn)
        except asyncio.CancelledError:
            if not turn.cancel():  # the slot was handed over just as we gave up
                self.leave()
            raise

    def leave(self) -> None:
        with self._lock:
            while self._waiting:
                turn = self._waiting.popleft()
                if turn.set_running_or_notify_cancel():
                    turn.set_result(None)
                    return
            self._free += 1
