"""The turns of threads in memory. They outlive the runs that made them."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeAlias

from ...core.copies import Sealed, sealed
from ...core.masking import Substitutes
from ...core.memory import state_key, without_overwritten
from ...core.messages import Turn
from ...core.runs import Run
from ..deleting import Deletion, owner_of
from .entry import size_of
from .eviction import Quota

_TURNS_PER_THREAD = 2_000

_Key: TypeAlias = tuple[str, str, float]
"""A turn's thread key, run id and time."""


@dataclass(slots=True)
class _StoredTurn:
    turn: Sealed[Turn]
    run: Run
    """So that `delete` still finds the turn after its run was evicted."""


class Threads:
    def __init__(self, max_bytes: int) -> None:
        self._threads: dict[str, dict[_Key, _StoredTurn]] = {}
        self._quota: Quota[_Key] = Quota(sys.maxsize, max_bytes)

    def append(self, thread_key: str, turn: Turn, run: Run) -> None:
        thread = self._threads.setdefault(thread_key, {})
        if (key := (thread_key, turn.run_id, turn.at)) in thread:
            return
        stored = thread[key] = _StoredTurn(sealed(turn), run)
        if len(thread) > _TURNS_PER_THREAD and not thread_key.endswith(state_key("")):
            self._drop(next(islice(thread, 1, None)))  # the model is still sent the first
        for evicted in self._quota.add(key, owner_of(run), len(stored.turn.data) + size_of(run)):
            self._drop(evicted)

    def latest(self, thread_key: str, limit: int, before: float | None) -> list[Turn]:
        thread = reversed(self._threads.get(thread_key, {}).items())
        earlier = (stored for (_, _, at), stored in thread if before is None or at < before)
        return [stored.turn.open() for stored in islice(earlier, limit)][::-1]

    def runs(self, thread_key: str | None = None) -> Iterator[Run]:
        """The run of each turn of one thread, or of all threads."""
        for key in self._threads if thread_key is None else [thread_key]:
            yield from (stored.run for stored in self._threads.get(key, {}).values())

    def delete(self, deletion: Deletion) -> None:
        """A turn that stays takes over those of the deleted runs' secrets that it holds."""
        for name, thread in self._threads.items():
            if name.endswith(state_key("")) and any(id in deletion.forced for _, id, _ in thread):
                changes = (stored.turn.open() for stored in thread.values())
                for turn in without_overwritten(changes, deletion.forced):
                    thread[name, turn.run_id, turn.at].turn = sealed(turn)
        for key, stored in [each for thread in self._threads.values() for each in thread.items()]:
            if stored.run.id in deletion.forced:
                self._drop(key)
            elif gone := deletion.recalled_by(stored.run):
                known = Substitutes.masks({*stored.run.secrets, *gone.secrets})
                stored.run = replace(stored.run, secrets=tuple(known.found_in(stored.turn.open())))

    def _drop(self, key: _Key) -> None:
        self._quota.remove(key)
        del self._threads[key[0]][key]
        if not self._threads[key[0]]:
            del self._threads[key[0]]
