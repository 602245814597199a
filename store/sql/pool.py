"""The pool of threads that run a SQL store's transactions, so that no event loop blocks."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from itertools import groupby
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from .database import Database, Mode, SqlSession

T = TypeVar("T")
_BATCH = 64


class _Job(NamedTuple):
    mode: Mode | None
    """The kind of transaction, or `None` for a job that needs none, such as closing."""
    work: Callable[[SqlSession], Any]
    future: Future[Any]


_workers: "weakref.WeakSet[Worker]" = weakref.WeakSet()
_sessions: "weakref.WeakSet[SqlSession]" = weakref.WeakSet()
_forking = threading.Lock()
_held_for_fork: list[SqlSession] = []


class Worker:
    """A thread with one connection, which does its jobs in the order that they came.

    Not a `ThreadPoolExecutor`, which refuses work as soon as the main thread ends, while an
    application's other threads may still be running requests.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self.reset()
        _workers.add(self)

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._jobs: SimpleQueue[_Job | None] | None = None
        self._pending: set[Future[Any]] = set()

    @property
    def backlog(self) -> int:
        return len(self._pending)

    def submit(self, mode: Mode | None, work: Callable[[SqlSession], T]) -> Future[T]:
        future: Future[T] = Future()
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        with self._lock:
            if self._jobs is None:
                self._jobs = SimpleQueue()
                with _forking:
                    _sessions.add(session := SqlSession(self._database))
                args = (self._jobs, session)
                threading.Thread(
                    target=_work, args=args, name="toolrail-store", daemon=True
                ).start()
                # When a store is dropped without being closed, its threads end too.
                weakref.finalize(self, self._jobs.put, None).atexit = False
            self._jobs.put(_Job(mode, work, future))
        return future

    def disconnect(self) -> Future[None] | None:
        """Close the connection after the jobs that are waiting."""
        return None if self._jobs is None else self.submit(None, SqlSession.close)


def _work(jobs: SimpleQueue[_Job | None], session: SqlSession) -> None:
    while _run_waiting(jobs, session):
        pass
    with session.in_use:
        session.close()


def _run_waiting(jobs: SimpleQueue[_Job | None], session: SqlSession) -> bool:
    """Do the next job and those behind it. False when the worker has been dropped."""
    waiting = [jobs.get()]
    while len(waiting) < _BATCH and not jobs.empty():
        waiting.append(jobs.get())
    with _forking:  # wait for a fork, which a busy worker could otherwise delay for ever
        pass
    with session.in_use:
        _run_jobs(filter(None, waiting), session)
    return None not in waiting


def _run_jobs(jobs: Iterable[_Job], session: SqlSession) -> None:
    for mode, alike in groupby(jobs, key=lambda job: job.mode):
        # With one writer, no order of locks can deadlock, and writes can share a transaction.
        if mode in ("write", "durable") and session.database.writers == 1:
            _run_batch([job for job in alike if job.future.set_running_or_notify_cancel()], session)
        else:
            for job in alike:
                if job.future.set_running_or_notify_cancel():
                    _run_one(job, session)


def _run_batch(batch: list[_Job], session: SqlSession) -> None:
    """In one transaction, which writes the log once. If that fails, each gets its own."""
    results = None
    if len(batch) > 1 and (mode := batch[0].mode):
        with suppress(Exception):
            results = session.transact(mode, lambda s: [job.work(s) for job in batch])
    for number, job in enumerate(batch):
        if results is None:
            _run_one(job, session)
        else:
            job.future.set_result(results[number])


def _run_one(job: _Job, session: SqlSession) -> None:
    try:
        job.future.set_result(
            session.transact(job.mode, job.work) if job.mode else job.work(session)
        )
    except Exception as error:
        job.future.set_exception(error)


@atexit.register
def _finish() -> None:
    """Let commits land, and SQLite fold its log into the one file."""
    for worker in list(_workers):
        if closed := worker.disconnect():
            wait([closed], timeout=2)


def _before_fork() -> None:
    """No connection may cross a fork, so each is closed, and opens again at its next use.

    SQLite in the child would believe that it holds the parent's locks, and the parent would delete
    the log that the child writes to. A child would also keep PostgreSQL's sockets open.
    """
    _forking.acquire()
    for session in list(_sessions):
        session.in_use.acquire()
        _held_for_fork.append(session)
        session.close()


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().in_use.release()
    _forking.release()


def _in_the_child() -> None:
    _after_fork()
    for worker in _workers:  # threads do not survive a fork
        worker.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_the_child
    )
