"""The turns of threads in memory. They outlive the runs that made them."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, TypeAlias

from ...core.copies import Sealed, sealed
from ...core.runs import Run
from ...core.secrets import Substitutes
from ..deleting import Deletion, owner_of
from ..threads import Row, is_state_key, without_overwritten
from .entry import size_of
from .eviction import Quota

_TURNS_PER_THREAD = 2_000

_Key: TypeAlias = tuple[str, str, float]
"""A turn's thread key, run id and time."""


@dataclass(slots=True)
class _StoredRow:
    row: Sealed[Row]
    run: Run
    """So that `delete` still finds the turn after its run was evicted."""


class Threads:
    def __init__(self, max_bytes: int) -> None:
        self._threads: dict[str, dict[_Key, _StoredRow]] = {}
        self._quota: Quota[_Key] = Quota(sys.maxsize, max_bytes)

    def append(self, thread_key: str, row: Row, run: Run) -> None:
        thread = self._threads.setdefault(thread_key, {})
        if (key := (thread_key, row.run_id, row.at)) in thread:
            return
        stored = thread[key] = _StoredRow(sealed(row), run)
        if len(thread) > _TURNS_PER_THREAD and not is_state_key(thread_key):
            self._drop(next(islice(thread, 1, None)))  # the model is still sent the first
        for evicted in self._quota.add(key, owner_of(run), len(stored.row.data) + size_of(run)):
            self._drop(evicted)

    def latest(
        self, thread_key: str, limit: int | None = None, before: float | None = None
    ) -> list[Any]:
        """Turns, or under a state key its rows."""
        thread = reversed(self._threads.get(thread_key, {}).items())
        earlier = (stored for (_, _, at), stored in thread if before is None or at < before)
        return [stored.row.open() for stored in islice(earlier, limit)][::-1]

    def runs(self, thread_key: str | None = None) -> Iterator[Run]:
        """The run of each turn of one thread, or of all threads."""
        for key in self._threads if thread_key is None else [thread_key]:
            yield from (stored.run for stored in self._threads.get(key, {}).values())

    def delete(self, deletion: Deletion) -> None:
        """A turn that stays takes over those of the deleted runs' secrets that it holds."""
        for name, thread in self._threads.items():
            if is_state_key(name) and any(id in deletion.forced for _, id, _ in thread):
                rows = (stored.row.open() for stored in thread.values())
                for row in without_overwritten(rows, deletion.forced):
                    thread[name, row.run_id, row.at].row = sealed(row)
        for key, stored in [each for thread in self._threads.values() for each in thread.items()]:
            if stored.run.id in deletion.forced:
                self._drop(key)
            elif gone := deletion.recalled_by(stored.run):
                known = Substitutes.masks({*stored.run.secrets, *gone.secrets})
                stored.run = replace(stored.run, secrets=tuple(known.found_in(stored.row.open())))

    def _drop(self, key: _Key) -> None:
        self._quota.remove(key)
        del self._threads[key[0]][key]
        if not self._threads[key[0]]:
            del self._threads[key[0]]
