"""Keeping a model's HTTP clients, one for each event loop."""

import asyncio
import threading
import weakref
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from ...core.loops import PerLoop

T = TypeVar("T")


class Clients(Generic[T]):
    """A client per event loop, closed even if its owner is dropped or the program just ends."""

    def __init__(self, make: Callable[[], T], close: Callable[[T], Awaitable[object]]) -> None:
        clients = PerLoop(make, close)
        self.get, self.close = clients.get, clients.close
        weakref.finalize(self, _release, clients)


def _release(clients: PerLoop[Any]) -> None:
    loop = next((loop for loop in clients.loops if loop.is_running()), None)
    if loop is not None:
        closing = asyncio.run_coroutine_threadsafe(clients.close(), loop)
        if not threading.main_thread().is_alive():  # the interpreter is about to stop that loop
            with suppress(TimeoutError):
                closing.result(1)
