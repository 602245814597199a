"""What has reached the user. A typed yes answers only a question that has, and a failed side
effect is told until it has."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from ..core.errors import Conflict, StoreError
from ..core.messages import Turn
from ..core.runs import Record, Result, Run, Token
from ..core.steps import Update
from ..execution.outcomes import failed_effects
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Move, Reader, Session
from .holding import holding
from .threads import turn_of, unseen

_PATIENCE = 1.0


async def show(
    app: App, record: Record, hold: Hold, reader: Reader | None, reply_key: str = ""
) -> Result:
    """Give a run's answer as it stands. `reply_key` is that of the yes or no that led here."""
    if reader and reader.emit:
        reader.emit(Token(record.run.answer))
    if reader and record.run.thread_key and (reply_key or _must_be_seen(record)):
        await asyncio.sleep(0)  # so that a reply sent at the same moment finds the thread busy
        await _add_turn(app, record, hold, await reader.is_there(), reply_key)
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
    shown = session.reader is not None and await session.reader.is_there()
    run, turn = session.summary(), turn_of(session, shown) if session.run.thread else None
    await session.journal.save(run, session.steps, durable=True, last=True, turn=turn)
    session.stream_rest(text)
    return Record(run, tuple(session.steps)).result


async def mark_shown(app: App, record: Record) -> None:
    """If the run still stands as recorded, as its thread's last word. Else a yes asks again."""
    if not (record.run.thread_key and _must_be_seen(record)):
        return
    with suppress(Conflict, StoreError):
        async with holding(app, record.run, wait=_PATIENCE) as hold:
            now = await app.store.get(record.run.id)
            is_last = any(turn.run_id == record.run.id for turn in hold.lease.turns[-1:])
            if now and is_last and len(now.steps) == len(record.steps):
                await _add_turn(app, now, hold, True, "")


def with_untold(
    app: App, turns: Sequence[Turn], result: Result, said: Run, reader: Reader
) -> Result:
    """The result, led by the side effects that failed since the user last read an answer."""
    latest = {turn.run_id: turn for turn in reversed(unseen(turns))}
    untold = [turn.untold for id, turn in latest.items() if turn.untold and id != result.run_id]
    if not untold:
        return result
    language = said.language or app.wording.code_for(said.text)
    lines = [app.wording.say("earlier", language, failures=text) for text in untold]
    answer = "\n\n".join(filter(None, [*lines, result.answer]))
    if reader.emit:
        reader.emit(Token(answer, reset=True))
    return replace(result, answer=answer)


def _must_be_seen(record: Record) -> bool:
    return record.state.question_pending or bool(failed_effects(record.state.calls))


async def _add_turn(app: App, record: Record, hold: Hold, shown: bool, reply_key: str) -> None:
    session = Session(app, record, hold)
    turn = turn_of(session, shown)
    turn = replace(turn, reply_key=reply_key or turn.reply_key)
    for last in hold.lease.turns[-1:]:
        if (last.run_id, last.shown) == (turn.run_id, True) and reply_key in ("", last.reply_key):
            return
    await session.journal.save(record.run, session.steps, durable=True, last=True, turn=turn)
