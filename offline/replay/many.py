"""Many runs against a changed app, as a check before its release."""

from collections import Counter
from collections.abc import AsyncIterable, AsyncIterator, Iterable
from dataclasses import asdict, dataclass, replace
from typing import get_args

from ...core.caller import OPERATOR, Caller
from ...core.errors import InputError
from ...core.runs import Record
from ...core.tasks import map_limited
from ...core.values import JsonObject, clip
from ...runtime.app import App
from ...store.base import Query, Store, each_run
from .comparing import Cause, Change, Comparison
from .exports import Export
from .replaying import check_model, replay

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
        counts = {"runs": self.runs, "same": self.same, "changed": self.changed}
        return counts | {"differing": [asdict(each) for each in self.differing]}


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
    async for run in each_run(store, query, limit):
        if record := await store.get(run.id):
            yield record


async def replay_many(
    app: App,
    records: Iterable[Record | Export] | AsyncIterable[Record | Export],
    *,
    live_model: bool = False,
) -> Summary:
    """Replay these runs on this app. With `live_model`, its model is asked again."""
    check_model(app, live_model)

    async def one(record: Record | Export) -> Differing | None:
        if isinstance(record, Export):
            return _differing(await record.replay(app, live_model=live_model))
        return _differing(await replay(app, record, live_model=live_model))

    found = await map_limited(one, records, _AT_ONCE if live_model else 1)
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
