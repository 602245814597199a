"""Making one admitted call: users' checks, the recorded intent, the span, the outcome."""

import logging
from dataclasses import replace

import pydantic_core

from ..core.calls import Attempt, Call
from ..core.errors import LeaseLost, Refusal, StoreError
from ..core.values import JsonObject
from ..runtime.checks import ask
from ..runtime.session import Move, Session
from ..telemetry.logs import log
from ..tools.calling.failures import failure_of
from ..tools.calling.results import as_json
from ..tools.tool import Tool
from .admission import admitted


async def checked(session: Session, tool: Tool, call: Call) -> Call:
    """After the users' checks on calls. What they rewrite is validated again."""
    for check in session.app.checks.call:
        try:
            arguments = await ask(check, _copy(call), session.run.caller)
            if arguments is not None:
                plain = pydantic_core.to_jsonable_python(dict(arguments))
                repairs = (*call.repairs, "arguments: rewritten by a check")
                call = admitted(session, tool, replace(call, arguments=plain, repairs=repairs))
        except Exception as error:
            return _refused(session, call, error).ended("denied", "refused", _why(error))
        if call.settled:
            break
    return call


async def checked_again(session: Session, tool: Tool, call: Call, asked: JsonObject) -> Call:
    """Just before it starts. The checks get the arguments as `asked`, like the first time."""
    again = admitted(session, tool, replace(call, arguments=asked))
    if not again.settled:
        again = await checked(session, tool, again)
    if again.settled:
        return replace(again, arguments=call.arguments, effect=call.effect, repairs=call.repairs)
    if again.arguments == call.arguments:
        return call
    if not (call.consents or call.attempts):
        return replace(call, arguments=again.arguments, effect=again.effect)
    return call.ended("denied", "refused", "A check changed its arguments after they were agreed.")


async def perform(session: Session, tool: Tool, call: Call) -> Call:
    if not tool.read_only and (call := await _after_twins(session, tool, call)).settled:
        return call
    try:
        context = await session.context(call)
    except Exception as error:
        return _refused(session, call, error).ended("error", "context", _why(error))
    if not tool.read_only and (stopped := await _record_intent(session, tool, call)):
        return stopped
    proposals = session.state.messages[-1].proposals if session.state.messages else ()
    provider_id = next((p.provider_id for p in proposals if p.id == call.proposal), "")
    with session.app.observer.spans.tool(call, provider_id) as span:
        call = await session.run_tool(tool, call, context)
        if tool.secret_paths:
            session.keep_secret(tool, call)
        if call.status == "ok" and session.app.checks.result:
            # Should the run be cut short in a check, the call has still happened.
            session.noted[call.id] = replace(call, result=None)
            call = await _with_checked_result(session, call)
        span.called(call, session.secrets)
    if not tool.read_only:
        session.outcome_unsaved = True
    return call


async def _after_twins(session: Session, tool: Tool, call: Call) -> Call:
    """If the same call is in doubt, this one takes its key, or else is refused."""
    try:
        twin = await session.lost_twin(call)
    except StoreError:
        return _unrecorded(session, call)
    if twin is None:
        return call
    if tool.idempotent:
        return replace(call, key=call.key or twin.key or twin.id)
    why = f"The same call ({twin.id}) may have taken effect. A person must check that first."
    return call.ended("denied", "unsettled", why)


def _unrecorded(session: Session, call: Call) -> Call:
    log(logging.ERROR, "store_error", session.run, tool_call_id=call.id)
    return call.ended("error", "store_error", "It could not be recorded, so it did not run.")


async def _record_intent(session: Session, tool: Tool, call: Call) -> Call | None:
    """The call, ended, if it must not start."""
    try:
        intent = replace(call, status="running")
        session.add_step(
            "execute",
            Move("execute", f"about to run {tool.name}", {"calls": (intent,)}, kind="progress"),
        )
        session.noted[call.id] = call  # if the run is cut short during the commit, nothing started
        await session.save(durable=True)
    except LeaseLost:
        raise
    except StoreError:
        return _unrecorded(session, call)
    del session.noted[call.id]
    session.journal.has_effects = True
    return None


async def save_outcome(session: Session) -> None:
    """A store that is down must not hide from the caller what has happened."""
    try:
        await session.save()
    except LeaseLost:
        raise
    except StoreError:
        log(logging.ERROR, "store_error", session.run)


async def _with_checked_result(session: Session, call: Call) -> Call:
    for check in session.app.checks.result:
        try:
            result = await ask(check, call, session.run.caller)
            if result is not None:
                call = replace(call, result=as_json(result))
        except Exception as error:
            withheld = replace(_refused(session, call, error), result=None)
            return withheld.ended(
                "error", "withheld", f"It ran, but its result is withheld. {_why(error)}"
            )
    return call


def _copy(call: Call) -> Call:
    return replace(call, arguments=pydantic_core.to_jsonable_python(call.arguments))


def _why(error: Exception) -> str:
    if isinstance(error, Refusal):
        return str(error)
    return f"The app's own code failed ({type(error).__name__})."


def _refused(session: Session, call: Call, error: Exception) -> Call:
    """With the text of an unexpected exception in its record."""
    if isinstance(error, Refusal):
        return call
    detail = session.scrubbed(failure_of(error).detail or str(error))
    return replace(
        call, attempts=(*call.attempts, Attempt("app", session.now(), 0, "exception", detail))
    )
