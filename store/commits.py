"""What a commit means, the same in every store."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from ..core.calls import Call
from ..core.errors import Conflict, LeaseLost
from .base import Commit


@dataclass(frozen=True, slots=True)
class Stored:
    """What a store already holds of a run."""

    seed: str
    lease: int | None
    """The number of the lease of its last commit."""
    last_step: int
    updated: float
    status: str


def unstored(commit: Commit, stored: Stored | None, held: bool) -> Commit | None:
    """The commit without the steps that are stored, or `None` if it must change nothing.

    `held` says whether the commit's lease still has the same number in the store.
    """
    run, lease = commit.run, commit.lease
    lost = f"Another holder has taken over run {run.id}."
    if stored is None:
        if lease and not held:
            raise LeaseLost(lost)
        return commit
    steps = tuple(step for step in commit.steps if step.index > stored.last_step)
    if lease and not held:
        # A commit that released its lease may come again, if the reply to it was lost.
        applied = Stored(run.seed, lease.number, stored.last_step, run.updated, run.status)
        if commit.release and not steps and stored == applied:
            return None
        raise LeaseLost(lost)
    if stored.seed != run.seed:
        raise Conflict(f"There is already another run with the id {run.id}.")
    if lease is None and stored.lease is not None:
        if steps:
            raise LeaseLost(lost)
        return None
    if commit.steps and commit.steps[-1].index < stored.last_step:
        return None
    return commit if len(steps) == len(commit.steps) else replace(commit, steps=steps)


def is_open(call: Call, commit: Commit, already: Collection[str]) -> bool:
    """Whether the call's outcome is still open. `already` has the ids of its run's open calls."""
    if call.status not in ("running", "unknown"):
        return False
    if commit.run.parent is None or call.id in already:
        return True
    # A fork copies calls, ids and all. Its own are those whose intent it made durable.
    intents = commit.steps[-1].update.get("calls", ()) if commit.durable else ()
    return call.status == "running" and any(call.id == intent.id for intent in intents)


def is_listed(status: str, still_open: bool) -> bool:
    """Whether `call_status` finds the call. A fork's copy of a lost call needs no settling."""
    return still_open or status != "unknown"
