"""Whether a user's words are a reply to a question that their thread is waiting on."""

from collections.abc import Sequence
from dataclasses import replace

from ...core.errors import Conflict
from ...core.messages import Turn
from ...core.questions import questions_in
from ...core.runs import Record, Result
from ...runtime.app import App
from ...runtime.leases import Hold
from ...runtime.session import Session
from ..delivery import ask_again, show
from ..resume import end_early, resume_run
from ..threads import awaiting_reply, last_shown
from .act import UserWords, answer, has_key_of
from .read import Reply, read_reply


async def on_thread(app: App, said: UserWords, turns: Sequence[Turn], hold: Hold) -> Result:
    """A typed answer counts only for the question that its user saw last, before they typed."""
    if record := await _answered_before(app, said, turns):
        requester = said.requester if said.key == turns[-1].reply_key else None
        return await show(app, record, hold, requester)
    shown, asking = last_shown(turns), awaiting_reply(turns)
    early = bool(turns) and (hold.overlapped or said.run.started < (shown or turns[-1]).at)
    run_id = asking or (shown.run_id if shown and early else None)
    if not (run_id and (record := await app.store.get(run_id))):
        return await said.as_request(said.run)
    delivered_twice = early and record.state.reply == said.run.text and not said.run.background
    if delivered_twice and record.run.status != "running":
        return await show(app, record, hold, said.requester, said.key)
    if not asking or not (questions := questions_in(run_id, record.steps)):
        return await said.as_request(said.run)
    own = [question for question in questions if question.is_for_requester][-1]
    # A background run was sent before the question was asked, or it would have acted at once.
    reply = Reply("request") if said.run.background else read_reply(app, own, said.run)
    is_open = own == record.question
    was_shown = shown is next(turn for turn in reversed(turns) if turn.run_id == asking)
    if is_open and was_shown and not (early and reply.is_answer):
        return await answer(app, record, hold, said, reply)
    if not reply.is_answer:
        return await said.as_request(said.run)
    secrets = (*record.run.secrets, *reply.secrets)
    run = replace(record.run, secrets=secrets, reply_key=said.key or record.run.reply_key)
    if is_open:
        session = Session(app, replace(record, run=run), hold, said.requester)
        return await ask_again(session, said.run.text, own.text)
    if record.run.status != "running":  # it was cancelled, or has expired
        return await show(app, record, hold, said.requester, said.key)
    if reply.kind == "decision" and not reply.yes:  # it crashed after a yes, which this takes back
        return await end_early(app, replace(record, run=run), hold)
    return await resume_run(
        app, replace(record, run=run), hold, caller=said.run.caller, requester=said.requester
    )


async def _answered_before(app: App, said: UserWords, turns: Sequence[Turn]) -> Record | None:
    """Sent again with its idempotency key, a reply must not answer the next question."""
    if not said.key:
        return None
    for turn in turns:
        if has_key_of(turn, said.run):
            if turn.reply_key != said.key:
                raise Conflict("This idempotency key was already used with different input.")
            return await app.store.get(turn.run_id)
    # If a crash followed it, its run has the key, and no turn does.
    for turn in {turn.run_id: turn for turn in turns}.values():
        if turn.confirming and turn is not last_shown(turns):
            record = await app.store.get(turn.run_id)
            if record and record.run.reply_key == said.key:
                return record
    return None
