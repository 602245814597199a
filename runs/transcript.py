"""All that was said on a thread, read from its runs' steps."""

import asyncio
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..core.caller import Caller
from ..core.errors import ErrorType
from ..core.masking import masked
from ..core.runs import Record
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


async def records_of(app: App, thread: str, caller: Caller) -> list[Record]:
    """The thread's runs, oldest first, with secrets masked, and without the model's prompts."""
    records = await unmasked_records_of(app, thread, caller, prompts=False)
    return [masked(record, record.run.secrets) for record in records]


async def unmasked_records_of(
    app: App, thread: str, caller: Caller, prompts: bool = True
) -> list[Record]:
    caller = await with_its_user(app, thread, caller)
    query = Query(tenant=caller.tenant, caller=caller.id, thread=thread, forks=False)
    runs, turns = await asyncio.gather(
        app.store.find(query, sys.maxsize),
        app.store.turns(caller.key("thread", thread), sys.maxsize),
    )
    # The chat endpoint files a handed-off run under another name, but its turn stays.
    own = (run.id for run in runs if run.caller.user == caller.user)
    ids = dict.fromkeys([*own, *(turn.run_id for turn in turns)])
    if origin := await origin_of(app, thread, caller):  # without it, nothing explains the silence
        ids[origin.run.id] = None
    records = await app.store.get_many(ids, prompts=prompts)
    return sorted(records, key=lambda record: record.run.started)


async def transcript(app: App, thread: str, caller: Caller) -> list[Line]:
    lines = (line for record in await records_of(app, thread, caller) for line in lines_of(record))
    return sorted(lines, key=lambda line: line.at)


def lines_of(record: Record) -> Iterator[Line]:
    run = record.run
    if run.kind == "post":
        yield Line("person", run.answer, run.started, run.id, run.author)
    if run.kind:
        return
    yield Line("user", run.text, run.started, run.id)
    for step in record.steps:
        update, at = step.update, step.started + step.ms / 1000
        if reply := update.get("reply"):
            yield Line("user", reply, at, run.id)
        # A question that the user moved on from ends with no word to them.
        if (answer := update.get("answer")) and update.get("error") != ErrorType.CANCELLED:
            yield Line("assistant", answer, at, run.id)
