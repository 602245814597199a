"""A conversation that a person has taken over: what they write, and giving it back."""

import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace

from ..core.caller import Caller
from ..core.errors import Conflict, StoreError
from ..core.ids import run_of_handoff
from ..core.memory import HANDOFF
from ..core.messages import Message, RunKind, Turn
from ..core.runs import Record, Result, Token
from ..core.steps import Update
from ..core.values import JsonObject, digest
from ..runtime.app import App
from ..runtime.session import Emit, Move, Session
from ..store.base import Commit, Query
from .delivery import save_answer
from .lease import BRIEF_WAIT, holding
from .request import Request, check_text, new_run, same_request
from .resume import end_early
from .threads import turn_of

_NOTES = {
    "post": "[A person from the team wrote to the user]",
    "release": "[The person from the team handed the conversation back]",
    "state": "[The application set the state]",
}
_LOOK_BACK = 200


async def post(
    app: App, thread: str, caller: Caller, text: str, author: str, key: str | None = None
) -> Result:
    """Sent again with its idempotency `key`, it writes nothing. Nor does `release`."""
    check_text(text, app.limits.max_input_chars)
    return await _note(app, thread, caller, "post", {"answer": text}, author, key)


async def release(
    app: App, thread: str, caller: Caller, author: str, key: str | None = None
) -> Result:
    began = await handed_over_by(app, thread, await with_its_user(app, thread, caller))
    result = await _note(app, thread, caller, "release", {"changes": {HANDOFF: None}}, author, key)
    if began and (record := await app.store.get(began)):
        await check_open(app, record)
    return result


async def handed_over_by(app: App, thread: str, caller: Caller) -> str | None:
    """While a person has the thread, the id of the run that handed it over."""
    for change in reversed(await app.store.changes(caller.key("thread", thread))):
        if HANDOFF in change.changes:
            return change.run_id if change.changes[HANDOFF] else None
    record = await origin_of(app, thread, caller)
    return record.run.id if record else None


async def origin_of(app: App, thread: str, caller: Caller) -> Record | None:
    """A handoff on no thread gets a new one, which is named after the run that began it."""
    record = await app.store.get(run_id) if (run_id := run_of_handoff(thread)) else None
    own = record and record.run.caller.is_same(caller) and record.state.memory.handoff == thread
    return record if own else None


async def with_its_user(app: App, thread: str, caller: Caller) -> Caller:
    """Staff know such a thread and its caller, but not which of the caller's users it is for."""
    origin = None if caller.user else await origin_of(app, thread, caller)
    return caller.in_place_of(origin.run.caller) if origin else caller


async def check_open(app: App, began: Record) -> bool:
    """Whether the handoff that this run began still lasts. If not, the run loses its mark."""
    run, thread = began.run, began.state.memory.handoff
    if thread and await handed_over_by(app, thread, run.caller) == run.id:
        return True
    with suppress(Conflict, StoreError):  # the mark stays until the next check
        async with holding(app, run, wait=BRIEF_WAIT) as hold:
            if now := await app.store.get(run.id):
                marks = tuple(mark for mark in now.run.marks if mark != HANDOFF)
                await app.store.commit(Commit(replace(now.run, marks=marks), (), hold.lease))
    return False


async def set_state(app: App, thread: str, caller: Caller, values: JsonObject) -> Result:
    return await _note(app, thread, caller, "state", {"changes": values}, "application")


async def _note(
    app: App,
    thread: str,
    caller: Caller,
    kind: RunKind,
    update: Update,
    author: str,
    key: str | None = None,
) -> Result:
    """A run of one step, so that it is listed, masked and deleted like any other."""
    key = key and digest(kind, author, key, size=32)  # apart from the keys of the thread's owner
    caller = await with_its_user(app, thread, caller)
    request = Request("", thread, caller, key, tool=kind, arguments=dict(update))
    run = await new_run(app, request)
    run = replace(run, text=_NOTES[kind], call=None, kind=kind, author=author)
    async with holding(app, run) as hold:
        if key and (earlier := await same_request(app, run)):
            return earlier.result
        session = Session(app, Record(run, ()), hold)
        if kind == "post":  # the user's next yes may be meant for the person
            await cancel_questions(session, approvals=False)
        session.add_step(
            "rule_match", Move("end", kind, {**update, "status": "done"}, kind="outside")
        )
        turn = turn_of(session, shown=kind == "post")
        if kind == "release":  # the model must see both, and providers want turns that alternate
            turn = replace(turn, messages=(*turn.messages, Message("assistant", "[Noted]")))
        return await save_answer(
            session, session.summary(), None if kind == "state" else turn, shown=False
        )


async def cancel_questions(session: Session, approvals: bool = True) -> None:
    """Once a thread is handed over, nothing that it waited for can be answered any more."""
    app, run, hold = session.app, session.run, session.journal.hold
    if run.thread is None or hold is None:
        return
    query = Query(
        tenant=run.caller.tenant, caller=run.caller.id, thread=run.thread, status="paused"
    )
    for paused in await app.store.find(query, sys.maxsize):
        is_own = paused.id != run.id and paused.caller.user == run.caller.user
        record = await app.store.get(paused.id) if is_own else None
        if record and record.question and (approvals or record.question.is_for_requester):
            with hold.lent():
                await end_early(app, record, hold)


async def during_handoff(
    app: App,
    request: Request,
    emit: Emit | None,
    start: Callable[[App, Request, Emit | None], Awaitable[Result]],
) -> Result:
    """For a chat client or a parent graph, which own the history and cannot be written to.

    The handoff has a thread of its own. What the person wrote there comes with the next answer.
    """
    thread = request.memory.handoff or ""
    turns = await app.store.turns(request.caller.key("thread", thread), _LOOK_BACK)
    spoke = max((n for n, turn in enumerate(turns) if turn.kind == "request"), default=-1)
    news: list[Turn] = turns[spoke + 1 :]
    written = "".join(f"{turn.messages[-1].content}\n\n" for turn in news if turn.kind == "post")
    if any(turn.kind == "release" for turn in turns):
        memory = request.memory.changed({HANDOFF: None})
        request = replace(request, memory=memory, history=[*(request.history or ()), *news])
    else:
        request, written = replace(request, thread=thread, history=None), written.rstrip()
    if emit and written:
        emit(Token(written))
    result = await start(app, request, emit)
    return replace(result, answer=written + result.answer)
