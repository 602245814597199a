"""The end of a run's time, which a cancel or a lost lease can bring forward."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from ..core.errors import ErrorType

_GRACE = 0.5
"""Tools and models stop at the deadline by themselves, and say why. This is for all else."""


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.at = time.monotonic() + seconds
        self.cause = ErrorType.DEADLINE
        """Why the run was stopped, once it has been."""
        self._timeout: asyncio.Timeout | None = None
        self._loop = asyncio.get_running_loop()

    @asynccontextmanager
    async def enforced(self) -> AsyncIterator[None]:
        """Raises `TimeoutError` when the time is up, or the run is stopped."""
        try:
            async with asyncio.timeout(self.at - time.monotonic() + _GRACE) as self._timeout:
                yield
        finally:
            self._timeout = None

    def stop(self, cause: ErrorType) -> None:
        """Interrupt the run now. It may be called from any thread."""

        def expire() -> None:
            if self._timeout and not self._timeout.expired():
                self.cause = cause
                self._timeout.reschedule(0)

        self._loop.call_soon_threadsafe(expire)

    @contextmanager
    def suspended(self) -> Iterator[None]:
        """The time spent inside does not count, as when a person is thinking."""
        timeout, began = self._timeout, time.monotonic()
        if timeout:
            timeout.reschedule(None)
        try:
            yield
        finally:
            self.at += time.monotonic() - began
            if timeout and not timeout.expired():
                timeout.reschedule(self._loop.time() + self.at - time.monotonic() + _GRACE)
