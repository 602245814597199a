"""How the built-in stores keep a thread: as rows, each of which is deleted with its run.

Its turns are under the thread's key. Its changes of state and its failure notices are under a
second key, since every lease reads all of those, and only the latest turns.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TypeAlias

from ..core.memory import StateChange
from ..core.messages import FailureNotice, Turn
from .base import Commit, Lease

StateRow: TypeAlias = StateChange | FailureNotice
Row: TypeAlias = Turn | StateRow

_STATE = ":state"


def state_key(thread_key: str) -> str:
    return thread_key + _STATE


def is_state_key(key: str) -> bool:
    return key.endswith(_STATE)


def rows_of(commit: Commit) -> list[tuple[str, Row]]:
    """What a commit appends to its thread, each with its key."""
    if (key := commit.run.thread_key) is None:
        return []
    kept: list[Row] = [*commit.changes, *commit.notices]
    rows = [(state_key(key), row) for row in kept]
    return [*rows, (key, commit.turn)] if commit.turn else rows


def changes_in(rows: Iterable[Row]) -> list[StateChange]:
    return [row for row in rows if isinstance(row, StateChange)]


def with_thread(lease: Lease, turns: Sequence[Turn], rows: Sequence[StateRow]) -> Lease:
    notices = tuple(row for row in rows if isinstance(row, FailureNotice))
    return replace(lease, turns=tuple(turns), changes=tuple(changes_in(rows)), notices=notices)


def without_overwritten(rows: Iterable[Row], deleted: Collection[str]) -> list[StateChange]:
    """The changes that must lose keys when these runs are deleted, without those keys.

    Otherwise deleting a run would bring back what it replaced, such as an earlier login.
    """
    gone: set[str] = set()
    shorter = []
    for change in reversed(changes_in(rows)):
        if change.run_id in deleted:
            gone.update(change.changes)
        elif lost := gone.intersection(change.changes):
            shorter.append(replace(change, changes=change.changes | dict.fromkeys(lost)))
    return shorter
