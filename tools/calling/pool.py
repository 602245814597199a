"""Threads for blocking tools."""

import os
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

_IDLE_SECONDS = 60


class ThreadPool:
    """Reused daemon threads, as many as are needed: each tool's gate sets the bound.

    The standard pool joins its threads at exit, so one hung tool would hang the process.
    """

    def __init__(self) -> None:
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._jobs.put((future, work))
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="toolrail-tool", daemon=True).start()
        return future

    def _serve(self) -> None:
        while True:
            try:
                _run(*self._jobs.get(timeout=_IDLE_SECONDS))
                self._idle.release()
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return


def _run(future: Future[Any], work: Callable[[], Any]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except StopIteration:  # an asyncio future cannot carry this one
            future.set_exception(RuntimeError("The tool raised StopIteration."))
        except BaseException as error:
            future.set_exception(error)


threads = ThreadPool()
