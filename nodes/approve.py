"""Act on the recorded decisions, or pause until there are some."""

from ..core.steps import State
from ..execution.answers import question
from ..execution.consent import denial
from ..runtime.session import Move, Session


async def approve(state: State, session: Session) -> Move:
    now = session.now()
    waiting = [call for call in state.calls if call.status == "pending"]
    denied = tuple(ended for call in waiting if (ended := denial(call, now)))
    # Straight from `execute`, every call that could run has run.
    if denied or session.steps[-1].kind == "outside":
        return Move("execute", f"{len(denied)} denied" if denied else "decided", {"calls": denied})
    update = question(state, session)
    reason = "paused for a value" if any(call.wanted for call in waiting) else "paused for consent"
    return Move("approve", reason, {**update, "status": "paused", "asides": 0})
