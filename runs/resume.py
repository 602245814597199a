"""Going on with a recorded run: after a pause, a crash or an interruption."""

from collections.abc import Mapping
from dataclasses import replace

from ..core.caller import ANONYMOUS, Caller
from ..core.calls import Attempt, Call
from ..core.errors import ErrorType
from ..core.memory import Memory
from ..core.runs import Record, Result
from ..core.secrets import storable
from ..core.steps import RUNNING_AGAIN, Update
from ..execution.consent import decided, denial
from ..runtime.app import App
from ..runtime.leases import Hold
from ..runtime.session import Move, Requester, Session
from .delivery import show
from .lifecycle import drive, lost_call, stopping


async def resume_run(
    app: App,
    record: Record,
    hold: Hold,
    *,
    decisions: Mapping[str, bool] | None = None,
    answered: Call | None = None,
    reply: str | None = None,
    caller: Caller | None = None,
    requester: Requester | None = None,
) -> Result:
    """`answered` is a call with the value that it waited for, and `reply` what the user typed."""
    run = record.run
    if caller and caller.is_same(run.caller):  # with today's scopes, and their credentials
        caller, earlier = caller.in_place_of(run.caller), run.earlier_callers
        if storable(caller) != run.caller:
            earlier += ((len(record.steps), run.caller),)
        run = replace(run, caller=caller, earlier_callers=earlier)
    session = Session(app, replace(record, run=run), hold, requester)
    first = _first_step(session, decisions or {}, caller or ANONYMOUS, answered)
    if first is None:
        return await show(app, record, hold, requester)
    if (
        reply is None
        and decisions
        and requester
        and record.question
        and record.question.kind == "confirmation"
        and record.state.choices
    ):  # a button
        reply = record.state.choices[not all(decisions.values())].label
    if reply is not None:
        first.update["reply"] = reply
    return await drive(session, first)


def _first_step(
    session: Session, decisions: Mapping[str, bool], by: Caller, answered: Call | None
) -> Move | None:
    """The step that lets a run go on, or `None` if it has ended or must still wait."""
    state, now = session.state, session.now()
    made = decided(session.record, decisions, by, now)
    expired = any(call.waits and denial(call, now) for call in state.calls)
    if answered and not expired:
        made += (answered,)
    if session.next == "end" or (state.status == "paused" and not made and not expired):
        return None
    return resume_step(session, "got a decision" if made else "resumed", made)


def resume_step(session: Session, reason: str, changed: tuple[Call, ...]) -> Move:
    running = (call for call in session.state.calls if call.status == "running")
    calls = {call.id: _found_running(session, call) for call in running}
    calls |= {call.id: call for call in changed}
    update: Update = {**RUNNING_AGAIN, "calls": (*calls.values(),)}
    return Move(session.next, reason, update | current_memory(session), kind="outside")


def current_memory(session: Session) -> Update:
    """The thread's state may have changed while the run waited."""
    if (hold := session.journal.hold) is None or session.run.conversation is None:
        return {}
    memory = Memory.after(hold.lease.changes)
    return {} if memory.values == session.state.memory.values else {"memory": memory}


def _found_running(session: Session, call: Call) -> Call:
    """`unknown`; or, if it may be made again, with the lost try in its record."""
    tried = Attempt(call.tool, session.run.updated, 0, ErrorType.INTERRUPTED)
    return lost_call(session, call) or replace(call, attempts=(*call.attempts, tried))


async def end_early(
    app: App, record: Record, hold: Hold, why: ErrorType = ErrorType.CANCELLED
) -> Result:
    """End a run that is not under way. Nothing more of it runs."""
    session = Session(app, record, hold)
    return await drive(session, stopping(session, why))
