"""Starting a run: its idempotency key, its place on the thread, and a pending yes or no."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import Conflict
from ..core.messages import Turn
from ..core.runs import Record, Result, Run
from ..core.secrets import storable
from ..core.wording import yes_or_no
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Emit, Reader, Session
from ..store.base import Commit
from .holding import holding
from .lifecycle import drive
from .replies import as_reply
from .request import Request, new_run
from .resume import go_on
from .threads import LATEST, awaiting_confirmation, last_shown


async def start(app: App, request: Request, emit: Emit | None = None) -> Result:
    run = await new_run(app, request)
    reader = Reader(emit, request.connected)
    keyed = request.idempotency_key is not None
    if run.thread is None and not keyed:
        return await begin(app, run, None, reader, request.history)
    async with holding(app, run) as hold:
        earlier = await _same_request(app, run) if keyed else None
        if earlier and earlier.steps:
            return await go_on(app, earlier, hold, caller=run.caller, reader=reader)
        return await begin(app, earlier.run if earlier else run, hold, reader, request.history)


async def accept(app: App, request: Request) -> Result:
    """Record a run for `resume` to carry out. A yes or no has no run of its own, and acts now."""
    run = await new_run(app, replace(request, background=True))
    if run.thread_key and yes_or_no(run.text) is not None:
        turns = await app.store.turns(run.thread_key, LATEST)
        if awaiting_confirmation(turns) or any(t.reply_key.startswith(run.id) for t in turns):
            return await start(app, replace(request, background=False))
    if request.idempotency_key is not None and (earlier := await _same_request(app, run)):
        return earlier.result
    with app.observer.spans.accepted(run) as span:
        run = run.traced(span.traceparent)
    try:
        await app.store.commit(Commit(replace(run, caller=storable(run.caller)), (), durable=True))
    except Conflict:  # the same key, at the same moment
        if earlier := await _same_request(app, run):
            return earlier.result
        raise
    return Record(run, ()).result


async def begin(
    app: App,
    run: Run,
    hold: Hold | None,
    reader: Reader | None,
    history: Sequence[Turn] | None = None,
) -> Result:
    """Run from the top. On a thread, `hold` is its lease."""
    turns: Sequence[Turn] = ()
    if run.thread_key and hold:
        turns = hold.lease.turns
        if run.input_digest and yes_or_no(run.text) is not None:  # it may repeat an older answer
            turns = await app.store.turns(run.thread_key, max(app.limits.history_turns, LATEST))
        if settled := await as_reply(app, run, turns, hold, reader):
            return settled
        if history is None and len(turns) < LATEST and not awaiting_confirmation(turns):
            history = turns  # that is the whole thread, so `inject` need not read it again
    if latest := last_shown(turns if history is None else history):
        run = replace(run, after_question=latest.asked, after_menu=latest.menu)
    return await drive(Session(app, Record(run, ()), hold, reader, history))


async def _same_request(app: App, run: Run) -> Record | None:
    earlier = await app.store.get(run.id)
    if earlier and earlier.run.input_digest != run.input_digest:
        raise Conflict("This idempotency key was already used with different input.")
    return earlier
