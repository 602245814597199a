"""Recording what has reached the user. A typed yes can answer only a question that has."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from ..core.errors import Conflict, StoreError
from ..core.messages import Turn
from ..core.runs import Record, Result, Run, Token
from ..core.steps import Update
from ..execution.outcomes import failed_effects
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Move, Requester, Session
from .failure_notices import is_untold, notice_of
from .lease import BRIEF_WAIT, holding
from .threads import turn_of


async def save_answer(
    session: Session, run: Run, turn: Turn | None, shown: bool, durable: bool = True
) -> Result:
    """The last commit of a run that has ended or paused. It lets go of the lease.

    `shown` says whether the answer reaches the requester.
    """
    notice = notice_of(session, run, shown)
    await session.journal.save(
        run, session.steps, durable=durable, last=True, turn=turn, notice=notice
    )
    return Result.of(run, session.state, tuple(session.steps))


async def show(
    app: App, record: Record, hold: Hold, requester: Requester | None, reply_key: str = ""
) -> Result:
    """Give a run's answer as it stands. `reply_key` is that of the yes or no that led here."""
    if requester and requester.emit:
        requester.emit(Token(record.result.answer))
    if requester and record.run.thread_key and (reply_key or record.state.question_pending):
        await asyncio.sleep(0)  # so that a reply sent at the same moment finds the thread busy
        await _add_turn(app, record, hold, await requester.is_there(), reply_key)
    elif requester and is_untold(hold, record.run) and await requester.is_there():
        await _mark_told(app, record, hold)
    return record.result


async def ask_again(
    session: Session, reply: str | None, text: str, asides: int | None = None
) -> Result:
    """Repeat the open question, after a `reply` that did not settle it, or after an aside."""
    update: Update = {"status": "paused", "answer": text}
    if reply is not None:
        update["reply"] = reply
    if asides is not None:
        update["asides"] = asides
    await asyncio.sleep(0)  # so that a reply sent at the same moment finds the thread busy
    session.add_step("approve", Move("approve", "asked again", update, kind="outside"))
    shown = session.requester is not None and await session.requester.is_there()
    result = await save_answer(session, session.summary(), turn_of(session, shown), shown)
    session.stream_rest(text)
    return result


async def mark_shown(app: App, record: Record) -> None:
    """If the run still stands as recorded. A question must be its thread's last word, too."""
    run, asks = record.run, record.state.question_pending
    if not (run.thread_key and (asks or run.notices or failed_effects(record.state.calls))):
        return
    with suppress(Conflict, StoreError):
        async with holding(app, run, wait=BRIEF_WAIT) as hold:
            if not (now := await app.store.get(run.id)) or len(now.steps) != len(record.steps):
                return
            if asks and any(turn.run_id == run.id for turn in hold.lease.turns[-1:]):
                await _add_turn(app, now, hold, True, "")
            elif is_untold(hold, run):
                await _mark_told(app, now, hold)


async def _mark_told(app: App, record: Record, hold: Hold) -> None:
    await save_answer(Session(app, record, hold), record.run, None, shown=True, durable=False)


async def _add_turn(app: App, record: Record, hold: Hold, shown: bool, reply_key: str) -> None:
    session = Session(app, record, hold)
    turn = turn_of(session, shown)
    turn = replace(turn, reply_key=reply_key or turn.reply_key)
    for last in hold.lease.turns[-1:]:
        if (last.run_id, last.shown) == (turn.run_id, True) and reply_key in ("", last.reply_key):
            return
    await save_answer(session, record.run, turn, shown)
