"""What ends the doubt about a side effect: a person's word, or a retry under the same key."""

from contextlib import suppress
from dataclasses import replace

from ..core.calls import Call
from ..core.errors import Conflict, ErrorType, StoreError
from ..core.runs import Record, Result
from ..core.steps import Update
from ..execution.answers import report
from ..execution.outcomes import open_failures
from ..runtime.session import Move, Session
from .holding import holding
from .threads import turn_of

_PATIENCE = 1.0
_HELD_BACK = (
    ErrorType.AFTER_FAILED,
    ErrorType.DEPENDENCY,
    ErrorType.STEP_FAILED,
    ErrorType.STOPPED,
)
"""How a call ends that did not get its turn, or a workflow that did not get to its end."""


def reopening(session: Session, call: Call) -> Move | None:
    """The step that lets an ended run go on, now that this call is known to have taken effect."""
    state = session.state
    if call.status != "ok" or call.round != state.round or state.error == ErrorType.CANCELLED:
        return None
    held = [c for c in state.calls if c.round == call.round and c.error_type in _HELD_BACK]
    if not held and state.error != ErrorType.DEADLINE:
        return None
    # What was agreed to stays agreed. The plan comes to the others afresh.
    agreed = [c for c in held if c.consents and all(each.approved for each in c.consents)]
    update: Update = {
        "status": "running",
        "answer": "",
        "error": None,
        "calls": (
            call,
            *(replace(c, status="pending", error=None, error_type=None) for c in agreed),
        ),
        "dropped": tuple(c.id for c in held if c not in agreed),
    }
    return Move("execute", "settled by a person", update, kind="outside")


async def close_with(session: Session, call: Call, reason: str) -> Result:
    """Record what became of a call in a run of which nothing more will run."""
    state = session.state
    calls = state.merge({"calls": (call,)}).calls
    update: Update = {"calls": (call,), "answer": report(state, session, calls)}
    stopped = session.next != "end" or state.error == ErrorType.CANCELLED
    cut_short = stopped and (call.within or len(state.plan.calls) > 1)
    if open_failures(calls) or cut_short or any(c.error_type in _HELD_BACK for c in calls):
        update |= {"status": "failed", "error": state.error or ErrorType.INTERRUPTED}
    else:
        update |= {"status": "done", "error": None}
    session.add_step("execute", Move("end", reason, update, kind="outside"))
    turn = turn_of(session, shown=False) if session.run.thread else None
    run = session.summary()
    await session.journal.save(run, session.steps, durable=True, last=True, turn=turn)
    return Record(run, tuple(session.steps)).result


async def close_twins(session: Session) -> None:
    """Once a call has succeeded under an earlier one's key, the next such call gets a new key.

    If a twin's run is busy, the twin stays `unknown`, for a person to settle.
    """
    app, own = session.app, session.journal.hold
    for call in session.state.calls:
        if not (call.key and call.effect and call.status == "ok") or session.run.parent:
            continue
        with suppress(Conflict, StoreError):
            for twin in await app.store.open_effects(call.effect):
                if twin.run_id == session.run.id or not twin.lost:
                    continue
                if not (record := await app.store.get(twin.run_id)):
                    continue
                if own and own.lease.key == record.run.lease_key:
                    with own.lent():
                        await _close_twin(Session(app, record, own), twin.call_id, call)
                    continue
                async with holding(app, record.run, wait=_PATIENCE) as hold:
                    record = await app.store.get(twin.run_id) or record
                    await _close_twin(Session(app, record, hold), twin.call_id, call)


async def _close_twin(session: Session, id: str, retry: Call) -> None:
    twin = session.state.call(id)
    if twin and twin.status in ("unknown", "running") and (twin.key or twin.id) == retry.key:
        if tool := session.app.catalog.of(retry):
            session.keep_secret(tool, retry)
        done = replace(twin.succeeded(retry.result), settled_by=retry.id)
        await close_with(session, done, "settled by a retry")
