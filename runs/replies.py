"""The one reader of replies to a question, and what a reply does on a thread."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.errors import Conflict
from ..core.messages import Turn
from ..core.questions import Question
from ..core.runs import Record, Result, Run
from ..core.wording import yes_or_no
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Reader
from .resume import end_early, go_on
from .showing import show
from .threads import awaiting_confirmation, last_shown


def read_reply(question: Question, reply: str | bool) -> dict[str, bool] | None:
    """The decision on each of the question's calls, or `None` if the reply is no answer to it."""
    yes = yes_or_no(reply) if isinstance(reply, str) else reply
    return None if yes is None else {call.id: yes for call in question.calls}


async def as_reply(
    app: App, reply: Run, turns: Sequence[Turn], hold: Hold, reader: Reader | None
) -> Result | None:
    """The result of the run that this answers, or `None` if it is a request of its own."""
    key = f"{reply.id}:{reply.input_digest}" if reply.input_digest else ""
    if record := await _answered_before(app, reply, key, turns):
        return await show(app, record, hold, reader if key == turns[-1].reply_key else None)
    # A background run was sent before the question was asked, or it would have acted at once.
    yes = None if reply.call or reply.background or reply.refusal else yes_or_no(reply.text)
    shown = last_shown(turns)
    if yes is None:
        if shown and shown.confirming:
            record = await app.store.get(shown.run_id)
            if record and record.state.to_confirm:
                with hold.lent():
                    await end_early(app, record, hold)
        return None

    early = bool(turns) and (hold.overlapped or reply.started < (shown or turns[-1]).at)
    asking = awaiting_confirmation(turns)
    if not (asking or (early and shown)):
        return None
    if not (record := await app.store.get(asking or (shown.run_id if shown else ""))):
        return None
    if not asking:  # the same word, delivered twice, and the first has been acted on
        return await show(app, record, hold, reader, key) if _was_told(record, yes) else None
    if record.run.status != "running":
        latest = next(turn for turn in reversed(turns) if turn.run_id == asking)
        if early or latest is not shown or not record.state.to_confirm:
            return await show(app, record, hold, reader, key)
    return await _decide(app, record, hold, reply, yes, key, reader)


async def _answered_before(app: App, reply: Run, key: str, turns: Sequence[Turn]) -> Record | None:
    """Sent again with its idempotency key, a yes must not answer the next question."""
    for turn in turns:
        if turn.reply_key.startswith(reply.id):
            if turn.reply_key != key:
                raise Conflict("This idempotency key was already used with different input.")
            return await app.store.get(turn.run_id)
    # If a crash followed it, its run has the key, and no turn does.
    for turn in {turn.run_id: turn for turn in turns}.values() if key else ():
        if turn.confirming and turn is not last_shown(turns):
            record = await app.store.get(turn.run_id)
            if record and record.run.reply_key == key:
                return record
    return None


def _was_told(record: Record, yes: bool) -> bool:
    consents = (consent for call in record.state.calls for consent in call.consents)
    return any(consent.scope is None and consent.approved is yes for consent in consents)


async def _decide(
    app: App, record: Record, hold: Hold, reply: Run, yes: bool, key: str, reader: Reader | None
) -> Result:
    record = replace(record, run=replace(record.run, reply_key=key or record.run.reply_key))
    crashed = record.run.status == "running"  # after an answer, which this no may take back
    if crashed and not yes:
        return await end_early(app, record, hold)
    decisions = read_reply(record.question, yes) if record.question else None
    return await go_on(app, record, hold, decisions=decisions, caller=reply.caller, reader=reader)
