"""Run each call as soon as its inputs exist."""

from collections import Counter

from ..core.steps import State
from ..execution.proposals import earlier_results
from ..execution.scheduler import Scheduler
from ..runtime.session import Move, Session


async def execute(state: State, session: Session) -> Move:
    scheduler = Scheduler(state, session)
    known = earlier_results(call for call in state.calls if call.round < state.round)
    await scheduler.run(state.plan.calls, known)
    if scheduler.waiting:
        return Move("approve", "a call waits for a person")
    statuses = Counter(c.status for c in session.ledger.calls.values() if c.round == state.round)
    counted = ", ".join(f"{n} {status}" for status, n in statuses.items())
    return Move("reinject", counted or "no calls")
