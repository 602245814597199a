"""Many runs against a changed app, as a check before its release."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass, replace
from typing import get_args

from ...core.caller import OPERATOR, Caller
from ...core.errors import InputError
from ...core.runs import Record
from ...core.values import JsonObject, clip
from ...runtime.app import App
from ...store.base import Query, Store
from .comparing import Cause, Change, Comparison
from .exports import Export
from .replaying import check_model, replay

_PAGE = 200
_AT_ONCE = 8
"""Runs that wait for a live model together."""
_DIFF_CHARS = 2_000


@dataclass(frozen=True, slots=True)
class Differing:
    run_id: str
    step: int
    node: str
    changed: tuple[Change, ...]
    diff: str
    """Of the first step that differs."""
    notes: tuple[str, ...]
    cause: Cause | None


@dataclass(frozen=True, slots=True)
class Summary:
    """What came of replaying many runs."""

    runs: int
    """How many were replayed."""
    differing: tuple[Differing, ...]
    """For each run that differs, its id and its first difference."""

    @property
    def same(self) -> int:
        """How many did not differ."""
        return self.runs - len(self.differing)

    @property
    def changed(self) -> dict[str, int]:
        """How many runs changed in each way. One whose tools changed is not under `arguments`."""
        counts = Counter(change for run in self.differing for change in run.changed)
        return {change: counts[change] for change in get_args(Change)}

    def to_json(self) -> JsonObject:
        """The counts and the differing runs, as JSON."""
        differing = [{name: getattr(d, name) for name in d.__slots__} for d in self.differing]
        return {
            "runs": self.runs,
            "same": self.same,
            "changed": self.changed,
            "differing": differing,
        }


async def stored(
    store: Store, query: Query, limit: int, caller: Caller | None = None
) -> AsyncIterator[Record]:
    """The newest runs that fit, of those that the caller may list. Forks only if asked for."""
    if limit < 1:
        raise InputError(f"limit must be at least 1, not {limit}.")
    if query.forks is None and query.parent is None:
        query = replace(query, forks=False)
    if caller:
        own = query.caller if OPERATOR in caller.scopes else caller.id
        query = replace(query, tenant=caller.tenant, caller=own)
    while limit > 0 and (runs := await store.find(query, min(limit, _PAGE))):
        for run in runs:
            if record := await store.get(run.id):
                yield record
        limit -= len(runs)
        query = replace(query, before=(runs[-1].started, runs[-1].id))


async def replay_many(
    app: App, records: AsyncIterable[Record | Export], *, live_model: bool = False
) -> Summary:
    """Replay these runs on this app. With `live_model`, its model is asked again."""
    check_model(app, live_model)
    found: list[Differing | None] = []
    places = asyncio.Semaphore(_AT_ONCE if live_model else 1)

    async def one(record: Record | Export, at: int) -> None:
        try:
            if isinstance(record, Export):
                found[at] = _differing(await record.replay(app, live_model=live_model))
            else:
                found[at] = _differing(await replay(app, record, live_model=live_model))
        finally:
            places.release()

    try:
        async with asyncio.TaskGroup() as group:
            async for record in records:
                await places.acquire()
                found.append(None)
                group.create_task(one(record, len(found) - 1))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return Summary(len(found), tuple(filter(None, found)))


def _differing(compared: Comparison) -> Differing | None:
    if not (row := compared.difference) or not (step := compared.step):
        return None
    text = clip(row.diff, _DIFF_CHARS)
    return Differing(
        compared.run_id,
        step.index,
        step.node,
        compared.changed,
        text,
        compared.notes,
        compared.cause,
    )
