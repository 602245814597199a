"""Check the whole plan before any of it runs."""

from ..execution.validation import rejected_calls
from ..runtime.session import Move, Session


async def validate(session: Session) -> Move:
    if rejected := rejected_calls(session, session.state.plan.calls):
        causes = sorted({call.error_type or "" for call in rejected if call.status != "skipped"})
        return Move("reinject", f"rejected: {', '.join(causes)}", {"calls": rejected})
    return Move("execute", "valid")
