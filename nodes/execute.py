"""Run each call as soon as its inputs exist."""

from collections import Counter

from ..execution.proposals import earlier_results
from ..execution.scheduler import Execution
from ..runtime.session import Move, Session


async def execute(session: Session) -> Move:
    state = session.state
    execution = Execution(session)
    known = earlier_results(call for call in state.calls if call.round < state.round)
    await execution.steps(state.plan.calls, known)
    if execution.waiting:
        return Move("approve", "a call needs consent")
    statuses = Counter(c.status for c in execution.calls.values() if c.round == state.round)
    return Move(
        "reinject", ", ".join(f"{n} {status}" for status, n in statuses.items()) or "no calls"
    )
