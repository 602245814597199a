"""All that was said on a thread, read from its runs' steps."""

import asyncio
import math
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..core.caller import Caller
from ..core.errors import ErrorType
from ..core.runs import Record, Run
from ..core.secrets import masked
from ..runtime.app import App
from ..store.base import Query
from .handoff import origin_of, with_its_user


@dataclass(frozen=True, slots=True)
class Line:
    """One message of a transcript."""

    role: Literal["user", "assistant", "person"]
    """A `person` is whoever took the conversation over."""
    text: str
    """What was said, with secrets masked."""
    at: float
    """When, in Unix time."""
    run_id: str
    """The run that it is part of."""
    author: str = ""
    """The name of the `person`, if one was given."""


async def unmasked_records_of(app: App, thread: str, caller: Caller) -> list[Record]:
    """The thread's runs, oldest first."""
    ids, _ = await _runs_on(app, thread, caller)
    return sorted(await app.store.get_many(ids), key=lambda record: record.run.started)


async def transcript(app: App, thread: str, caller: Caller) -> list[Line]:
    ids, plain = await _runs_on(app, thread, caller)
    records = await app.store.get_many([id for id in ids if id not in plain], prompts=False)
    lines = [line for record in records for line in lines_of(masked(record, record.run.secrets))]
    for run in (masked(run, run.secrets) for run in plain.values()):
        lines.append(Line("user", run.text, run.started, run.id))
        lines += [Line("assistant", run.answer, run.updated, run.id)] if run.answer else []
    return sorted(lines, key=lambda line: line.at)


async def _runs_on(app: App, thread: str, caller: Caller) -> tuple[list[str], dict[str, Run]]:
    """The ids of its runs, and those runs that gave one answer, whose steps need not be read."""
    caller = await with_its_user(app, thread, caller)
    query = Query(tenant=caller.tenant, caller=caller.id, thread=thread, forks=False)
    runs, turns = await asyncio.gather(
        app.store.find(query, sys.maxsize),
        app.store.turns(caller.key("thread", thread), sys.maxsize),
    )
    own = {run.id: run for run in runs if run.caller.user == caller.user}
    stops = Counter(turn.run_id for turn in turns)
    # The chat endpoint files a handed-off run under another name, but its turn stays.
    ids = dict.fromkeys([*own, *stops])
    if origin := await origin_of(app, thread, caller):  # without it, nothing explains the silence
        ids[origin.run.id] = None
    # The memory store drops a long thread's early turns, but for the first.
    counted_since = turns[1].at if len(turns) > 1 else math.inf
    return [*ids], {
        id: run
        for id, run in own.items()
        if stops[id] == 1
        and run.status == "done"
        and run.is_request
        and run.started > counted_since
    }


def lines_of(record: Record) -> Iterator[Line]:
    run = record.run
    if run.kind == "post":
        yield Line("person", run.answer, run.started, run.id, run.author)
    if not run.is_request:
        return
    yield Line("user", run.text, run.started, run.id)
    for step in record.steps:
        update, at = step.update, step.started + step.ms / 1000
        if reply := update.get("reply"):
            yield Line("user", reply, at, run.id)
        # A question that the user moved on from ends with no word to them.
        if (answer := update.get("answer")) and update.get("error") != ErrorType.CANCELLED:
            yield Line("assistant", answer, at, run.id)
