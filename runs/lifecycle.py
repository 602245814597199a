"""The one lifecycle of a run: its root span, the graph, and the commit."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from ..core.calls import Call
from ..core.errors import LeaseLost, StoreError
from ..core.masking import masked
from ..core.runs import Record, Result, Run, Token
from ..core.steps import Update
from ..execution.answers import report
from ..execution.consent import denial
from ..execution.outcomes import with_lost_tries
from ..runtime.checks import ask
from ..runtime.session import Move, Session
from ..telemetry.logs import log
from ..tools.calling.failures import failure_of
from .doubts import close_twins
from .running import run_graph
from .showing import mark_shown
from .threads import turn_of

_GRACE = 0.5
"""Tools and models stop at the deadline by themselves, and say why. This is for all else."""
_CALLBACK_SECONDS = 10


async def drive(session: Session, first: Move | None = None) -> Result:
    """Run until the end or a pause. `first` is what came from outside: decisions, or a resume."""
    app, asked_before = session.app, _awaited(session)
    with app.observer.spans.run(app.name, session.run) as span:
        if not session.run.traceparent:
            session.run = session.run.traced(span.traceparent)
        app.leases.running[session.run.id] = session.stop
        shown = False
        try:
            await _advance(session, first)
            await close_twins(session)
            shown = await _reaches_reader(session)
        finally:
            # Also when the caller's task is cancelled: what happened must be recorded.
            try:
                # A question is not on its way to the user for as long as `on_pause` holds it up.
                notifies = bool(app.on_pause and _awaited(session) - asked_before)
                held_up = notifies and bool(session.state.to_confirm)
                result = await _finish(session, shown and not held_up)
                span.ran(session.run, result.error)
            finally:
                app.leases.running.pop(session.run.id, None)
                await session.journal.close()
        if app.on_pause and notifies and result.status == "paused":
            await _notify(app.on_pause, session.run, result)
            if shown and held_up:
                await mark_shown(app, Record(session.run, result.steps))
    return result


async def _reaches_reader(session: Session) -> bool:
    """Only a question is worth a look at the connection."""
    reader = session.reader
    return reader is not None and (not session.state.to_confirm or await reader.is_there())


async def _advance(session: Session, first: Move | None) -> None:
    try:
        async with asyncio.timeout(session.deadline - time.monotonic() + _GRACE) as session.timeout:
            if first:
                session.add_step("execute" if session.next == "end" else session.next, first)
                await session.save(durable=True)
            if session.state.status == "running":
                await run_graph(session)
    except TimeoutError:
        _interrupt(session, session.stopped_by)
    except asyncio.CancelledError:
        _interrupt(session, "interrupted")
        raise
    except StoreError as error:
        if first and first.next == "end":  # a cancel that is not recorded stops nothing
            raise
        _interrupt(session, "lease_lost" if isinstance(error, LeaseLost) else "store_error")
    except Exception as error:
        _interrupt(session, "internal", session.scrubbed(failure_of(error).detail or str(error)))
    finally:
        session.timeout = None


def _interrupt(session: Session, why: str, detail: str | None = None) -> None:
    if session.next == "end" or session.state.status != "running":
        return
    move = stopping(session, why)
    move.detail = detail
    session.add_step(session.next, move)


def stopping(session: Session, why: str) -> Move:
    """The step that stops a run. A cancelled, timed-out or expired run cannot be resumed."""
    final = why in ("cancelled", "deadline", "expired")
    known = {call.id: call for call in session.state.calls} | session.noted
    changed = [ended for call in known.values() if (ended := _cut_short(session, call, final))]
    calls = (known | {call.id: call for call in changed}).values()
    update: Update = {"calls": tuple(changed)}
    if final or not session.run.background or why == "internal":  # else a worker picks it up
        key = {"interrupted": "cancelled", "lease_lost": "store_error"}.get(why, why)
        answer = report(session, list(calls), "" if why == "expired" else session.say(key))
        update |= {"status": "failed", "error": why, "answer": answer}
    return Move("end" if final else session.next, why.replace("_", " "), update, kind="outside")


def _cut_short(session: Session, call: Call, final: bool) -> Call | None:
    if lost := lost_call(session, call):
        return lost
    if call.status == "running" and final:
        return call.ended("unknown", "timeout", "It was cut short, and may have taken effect.")
    if final and call.awaited and (expired := denial(call, session.now())):
        return expired
    if call.status == "pending" and final:
        return with_lost_tries(call.ended("skipped", "stopped", "The run was stopped first."), call)
    return None


def lost_call(session: Session, call: Call) -> Call | None:
    """The call as `unknown`, if it had started and must not be made again."""
    tool = session.app.catalog.of(call)
    if call.status != "running" or (tool and tool.idempotent):
        return None
    return call.ended("unknown", "interrupted", "The run stopped while this call was under way.")


async def _finish(session: Session, shown: bool) -> Result:
    state = session.state
    stops = state.status != "running"
    remembered = session.run.thread is not None and session.run.refusal is None
    turn = turn_of(session, shown) if stops and remembered else None
    run, seconds, recorded = session.summary(), session.seconds, True
    try:
        durable = state.status == "paused" or session.journal.has_effects
        await session.journal.save(run, session.steps, durable=durable, last=True, turn=turn)
    except StoreError:
        log(logging.ERROR, "store_error", run)
        recorded = False
        if state.status == "paused":  # a question that nobody could answer
            answer = report(session, state.calls, session.say("store_error"))
            state = state.merge({"status": "failed", "error": "store_error", "answer": answer})
            run = replace(run, status="failed")
    session.run = run
    if stops:
        session.app.observer.ran(run, state.error, seconds)
    if session.emit and session.streamed != state.answer:
        continues = state.answer.startswith(session.streamed)
        rest = state.answer[len(session.streamed) :] if continues else state.answer
        session.send_token(Token(rest, reset=not continues))
    result = Result.of(run, state, tuple(session.steps))
    return result if recorded else replace(result, recorded=False)


def _awaited(session: Session) -> set[tuple[str, str | None]]:
    return {(call.id, call.awaited.scope) for call in session.state.calls if call.awaited}


async def _notify(callback: Callable[[Result], object], run: Run, result: Result) -> None:
    try:
        async with asyncio.timeout(_CALLBACK_SECONDS):
            await ask(callback, masked(result, result.secrets))  # it is for approvers
    except Exception as error:
        log(logging.ERROR, "on_pause_failed", run, error_type=type(error).__name__)
