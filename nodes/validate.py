"""Check the whole plan before any of it runs."""

from ..core.steps import State
from ..execution.admission import Admission
from ..execution.validation import rejected_calls
from ..runtime.session import Move, Session


async def validate(state: State, session: Session) -> Move:
    if rejected := rejected_calls(Admission(state, session)):
        causes = sorted({call.error_type or "" for call in rejected if call.status != "skipped"})
        return Move("reinject", f"rejected: {', '.join(causes)}", {"calls": rejected})
    return Move("execute", "valid")
