"""The one lifecycle of a run: its root span, the graph, and the commit."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig, ensure_config

from ..core.calls import Call
from ..core.errors import ErrorType, LeaseLost, StoreError
from ..core.memory import HANDOFF
from ..core.runs import Record, Result, Run
from ..core.secrets import masked
from ..core.steps import Node, Update
from ..execution.answers import report
from ..execution.consent import denial
from ..execution.outcomes import with_lost_tries
from ..graph.build import compiled
from ..graph.state import NewSteps
from ..graph.visit import NodeFailed
from ..runtime.hooks import call_hook
from ..runtime.session import Move, Session
from ..telemetry.logs import log
from .delivery import mark_shown, save_answer
from .failure_notices import notices_for
from .threads import turn_of

_CALLBACK_SECONDS = 10
_SAID_AS = {ErrorType.INTERRUPTED: ErrorType.CANCELLED, ErrorType.LEASE_LOST: ErrorType.STORE_ERROR}


async def drive(session: Session, first: Move | None = None) -> Result:
    """Run until the end or a pause. `first` is what came from outside: decisions, or a resume."""
    app, asked_before = session.app, _awaited(session)
    with app.observer.spans.run(app.name, session.run) as span:
        session.join_trace(span.traceparent)
        app.leases.running[session.run.id] = session.deadline.stop
        shown, notices = False, {}
        try:
            await _advance(session, first)
            await _tidy_other_runs(session)
            notices = notices_for(session)
            shown = await _reaches_requester(session, bool(notices))
        finally:
            # Also when the caller's task is cancelled: what happened must be recorded.
            try:
                # `on_pause` runs before the answer is returned, so a question is shown after it.
                notifies = bool(app.on_pause and _awaited(session) - asked_before)
                held_up = notifies and session.state.question_pending
                run, result = await _finish(session, notices, shown and not held_up)
                span.ran(run, result.error)
            finally:
                app.leases.running.pop(session.run.id, None)
                await session.journal.close()
        if app.on_pause and notifies and result.status == "paused":
            await _notify(app.on_pause, run, result)
            if shown and held_up:
                await mark_shown(app, Record(run, result.steps))
        is_news = not first or any(HANDOFF in call.changes for call in result.calls)
        if result.handoff and is_news and (callback := app.on_handoff or app.on_pause):
            await _notify(callback, run, result)
    return result


async def _tidy_other_runs(session: Session) -> None:
    """Imported here, since ending or reviving another run goes through `drive` in its turn."""
    if any(call.key for call in session.state.calls):
        from .settle import close_twins

        await close_twins(session)
    if any(HANDOFF in call.changes for call in session.state.calls):
        from .handoff import cancel_questions

        with suppress(StoreError):
            await cancel_questions(session)


async def _reaches_requester(session: Session, has_notices: bool) -> bool:
    """Whether the requester gets the answer. Only a question or a failure needs to be sure."""
    requester, state = session.requester, session.state
    matters = state.question_pending or state.status != "done" or has_notices
    return requester is not None and (not matters or await requester.is_there())


async def _advance(session: Session, first: Move | None) -> None:
    try:
        async with session.deadline.enforced():
            if first:
                session.add_step("execute" if session.next == "end" else session.next, first)
                await session.save(durable=True)
            if session.state.status == "running" and session.next != "end":
                await _run_graph(session, session.next)
    except TimeoutError:
        _interrupt(session, session.deadline.cause)
    except asyncio.CancelledError:
        _interrupt(session, ErrorType.INTERRUPTED)
        raise
    except StoreError as error:
        if first and first.next == "end":  # a cancel that is not recorded stops nothing
            raise
        _interrupt(
            session, ErrorType.LEASE_LOST if isinstance(error, LeaseLost) else ErrorType.STORE_ERROR
        )
    except Exception as error:
        cause = error.error if isinstance(error, NodeFailed) else error
        _interrupt(session, ErrorType.INTERNAL, session.describe(cause))


async def _run_graph(session: Session, entry: Node) -> None:
    limits = session.app.limits
    config = RunnableConfig(recursion_limit=10 * limits.max_model_calls + 4 * limits.max_calls)
    if ensure_config()["configurable"]:  # with a thread of its own, it is no subgraph of a caller's
        config["configurable"] = {"thread_id": session.run.id}
    start: Any = {"state": NewSteps(tuple(session.steps), lambda: session.run.id)}
    graph = compiled(entry)
    # The session has the outcome. Asking for no output keeps the state from tracers.
    async for _ in graph.astream(start, config, context=session, stream_mode=[], output_keys=[]):
        pass


def _interrupt(session: Session, why: ErrorType, detail: str | None = None) -> None:
    if session.next != "end" and session.state.status == "running":
        session.add_step(session.next, replace(stopping(session, why), detail=detail))


def stopping(session: Session, why: ErrorType) -> Move:
    """The step that stops a run. A cancelled, timed-out or expired run cannot be resumed."""
    final = why in (ErrorType.CANCELLED, ErrorType.DEADLINE, ErrorType.EXPIRED)
    session.add_calls(update := Update(calls=()))
    ended = (_cut_short(session, call, final) for call in session.state.merge(update).calls)
    update["calls"] = tuple({c.id: c for c in (*update["calls"], *filter(None, ended))}.values())
    left_to_a_worker = session.run.background and not final and why != ErrorType.INTERNAL
    if not left_to_a_worker:
        state = session.state.merge(update)
        said = "" if why == ErrorType.EXPIRED else session.say(_SAID_AS.get(why, why))
        update |= {
            "status": "failed",
            "error": why,
            "answer": report(state, session, state.calls, said),
        }
    return Move("end" if final else session.next, why.replace("_", " "), update, kind="outside")


def _cut_short(session: Session, call: Call, final: bool) -> Call | None:
    if lost := lost_call(session, call):
        return lost
    if call.status == "running" and final:
        return call.ended(
            ErrorType.TIMEOUT, "It was cut short, and may have taken effect.", in_doubt=True
        )
    if final and call.waits and (expired := denial(call, session.now())):
        return expired
    if call.status == "pending" and final:
        why = "The run was stopped first."
        if call.waits_for_requester:  # the model reads this, with the arguments so far
            asked = f"for {call.wanted.parameter}" if call.wanted else "to confirm it"
            why = f"The user was asked {asked}, and it did not run."
        return with_lost_tries(call.ended(ErrorType.STOPPED, why), call)
    return None


def lost_call(session: Session, call: Call) -> Call | None:
    """The call as `unknown`, if it had started and must not be made again."""
    tool = session.app.catalog.of(call)
    if call.status != "running" or (tool and tool.idempotent):
        return None
    return call.ended(
        ErrorType.INTERRUPTED, "The run stopped while this call was under way.", in_doubt=True
    )


async def _finish(session: Session, notices: Mapping[str, str], shown: bool) -> tuple[Run, Result]:
    state, run, seconds = session.state, session.summary(notices), session.seconds
    durable = state.status == "paused" or session.journal.has_effects
    try:
        if state.status == "running":  # a worker will go on with it
            await session.journal.save(run, session.steps, durable=durable, last=True)
            result = Record(run, tuple(session.steps)).result
        else:
            turn = turn_of(session, shown) if run.thread and run.refusal is None else None
            result = await save_answer(session, run, turn, shown, durable)
    except StoreError:
        log(logging.ERROR, "store_error", run)
        if state.status == "paused":  # a question that nobody could answer
            answer = report(state, session, state.calls, session.say(ErrorType.STORE_ERROR))
            state = state.merge(
                {"status": "failed", "error": ErrorType.STORE_ERROR, "answer": answer}
            )
            run = replace(run, status="failed")
        result = replace(Result.of(run, state, tuple(session.steps)), recorded=False)
    if run.status != "running":
        session.app.observer.ran(run, state.error, seconds)
    session.stream_rest(result.answer)
    return run, result


def _awaited(session: Session) -> set[tuple[str, str | None]]:
    return {(call.id, call.awaited.scope) for call in session.state.calls if call.awaited}


async def _notify(callback: Callable[[Result], object], run: Run, result: Result) -> None:
    try:
        async with asyncio.timeout(_CALLBACK_SECONDS):
            await call_hook(callback, masked(result, result.secrets))  # it is for approvers
    except Exception as error:
        log(logging.ERROR, "on_pause_failed", run, error_type=type(error).__name__)
