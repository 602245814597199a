"""Starting a run: its idempotency key, its place on the thread, and an open question."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..core.errors import Conflict, NotFound
from ..core.ids import run_of_question
from ..core.memory import NO_MEMORY, Memory
from ..core.messages import Turn
from ..core.questions import Question, questions_in
from ..core.runs import Record, Result, Run
from ..core.secrets import storable
from ..execution.referents import referents_in
from ..rules.replies import has_pronoun
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Emit, Requester, Session
from ..store.base import Commit
from . import commands
from .handoff import during_handoff
from .lease import holding
from .lifecycle import drive
from .replies.act import UserWords, answer_named, has_key_of
from .replies.on_thread import on_thread
from .replies.read import read_reply
from .request import Request, new_run, same_request
from .resume import resume_run
from .threads import LATEST, awaiting_reply, last_shown

_LOOK_BACK = 20
"""Turns in which a reply's idempotency key, or the value of "it", is looked for."""


async def start(app: App, request: Request, emit: Emit | None = None) -> Result:
    """Where every request comes in, from Python, HTTP, the CLI or a parent graph."""
    if request.memory.handoff and request.thread is None:
        return await during_handoff(app, request, emit, start)
    run = await new_run(app, request)
    requester = Requester(emit, request.connected)
    if request.question is not None:
        return await _reply_to(
            app, request, UserWords(run, requester, partial(_as_request, app, request, requester))
        )
    return await _as_request(app, request, requester, run)


async def _as_request(app: App, request: Request, requester: Requester, run: Run) -> Result:
    """Run a request that names no question. A thread or an idempotency key needs the lease."""
    keyed = request.idempotency_key is not None
    if run.thread is None and not keyed:
        return await begin(app, run, None, requester, request.history, request.memory)
    async with holding(app, run) as hold:
        earlier = await same_request(app, run) if keyed else None
        if earlier and earlier.steps:
            return await resume_run(app, earlier, hold, caller=run.caller, requester=requester)
        run = earlier.run if earlier else run
        return await begin(app, run, hold, requester, request.history, request.memory)


async def _reply_to(app: App, request: Request, said: UserWords) -> Result:
    """Act on a request that names the question that it answers."""
    run_id = run_of_question(request.question or "")
    record = await app.store.get(run_id) if run_id else None
    own = record and record.run.id == run_id and said.run.caller.speaks_for(record.run.caller)
    asked = questions_in(run_id, record.steps) if record and own else []
    question = next((each for each in reversed(asked) if each.id == request.question), None)
    if record is None or question is None or record.run.parent:
        raise NotFound(f"There is no question with the id {request.question!r}.")
    if request.history is None and record.run.thread is not None:
        caller = said.run.caller.in_place_of(record.run.caller)
        said = replace(said, run=replace(said.run, thread=record.run.thread, caller=caller))
        if not read_reply(app, question, said.run, named=True).is_answer:
            other = await _open_question(app, await _latest_turns(app, said.run))
            if other and other.id != question.id and read_reply(app, other, said.run).is_answer:
                emit = said.requester.emit if said.requester else None
                return await commands.resume(app, other.run_id, None, caller, emit)
            # Words that answer nothing are handled like any other message on the thread.
            return await said.as_request(said.run)
    return await answer_named(app, record.run, question, said, button=not request.conversation)


async def accept(app: App, request: Request) -> Result:
    """Record a run for `resume` to carry out. An answer has no run of its own, and acts now."""
    run = await new_run(app, replace(request, background=True))
    if request.question is not None or await _is_answer(app, run):
        return await start(app, replace(request, background=False))
    if request.idempotency_key is not None and (earlier := await same_request(app, run)):
        return earlier.result
    with app.observer.spans.accepted(run) as span:
        run = run.traced(span.traceparent)
    try:
        await app.store.commit(Commit(replace(run, caller=storable(run.caller)), (), durable=True))
    except Conflict:  # the same key, at the same moment
        if earlier := await same_request(app, run):
            return earlier.result
        raise
    return Record(run, ()).result


async def _is_answer(app: App, run: Run) -> bool:
    turns = await _latest_turns(app, run)
    if any(has_key_of(turn, run) for turn in turns):
        return True
    question = await _open_question(app, turns)
    return question is not None and read_reply(app, question, run).kind != "request"


async def _latest_turns(app: App, run: Run) -> Sequence[Turn]:
    return await app.store.turns(run.thread_key, LATEST) if run.thread_key else []


async def _open_question(app: App, turns: Sequence[Turn]) -> Question | None:
    record = await app.store.get(asking) if (asking := awaiting_reply(turns)) else None
    return record.question if record else None


async def begin(
    app: App,
    run: Run,
    hold: Hold | None,
    requester: Requester | None,
    history: Sequence[Turn] | None = None,
    memory: Memory = NO_MEMORY,
) -> Result:
    """Run from the top, unless it answers a question. On a thread, `hold` is its lease."""
    if not (run.thread_key and hold):
        return await _drive_new(app, hold, requester, history, history or (), memory, run)
    turns = hold.lease.turns
    if not memory.handoff:  # which a chat client or a parent graph brings along
        memory = Memory.after(hold.lease.changes)
    if len(turns) == LATEST and (run.input_digest or _refers_back(app, run)):
        turns = tuple(await app.store.turns(run.thread_key, _LOOK_BACK))
    if history is None and len(turns) < LATEST and not awaiting_reply(turns):
        history = turns  # that is the whole thread, so `inject` need not read it again
    as_request = partial(_drive_new, app, hold, requester, history, turns, memory)
    if memory.handoff:
        return await as_request(run)
    return await on_thread(app, UserWords(run, requester, as_request), turns, hold)


async def _drive_new(
    app: App,
    hold: Hold | None,
    requester: Requester | None,
    history: Sequence[Turn] | None,
    turns: Sequence[Turn],
    memory: Memory,
    run: Run,
) -> Result:
    if (latest := last_shown(turns)) and (latest.asked or latest.menu):
        run = replace(run, after_question=latest.asked, after_menu=latest.menu)
    if any(turn.referents for turn in turns) and _refers_back(app, run):
        run = replace(run, referents=referents_in(turns))
    return await drive(Session(app, Record(run, ()), hold, requester, history, memory))


def _refers_back(app: App, run: Run) -> bool:
    return not run.call and has_pronoun(run.text, app.wording.language(run.language))
