"""Comparing shadow rules with what the model decided."""

from collections.abc import Sequence

from ..core.calls import Call
from ..core.routing import Hit, Verdict
from ..runtime.session import Session
from ..tools.catalog import SEARCH_TOOL


def verdicts(session: Session, calls: Sequence[Call]) -> tuple[Verdict, ...]:
    """A rule agrees if its call is the only one that the run came to, corrections aside."""
    made = [
        call
        for call in calls
        if "/" not in call.place
        and call.tool != SEARCH_TOOL
        and call.status not in ("invalid", "skipped")
    ]
    return tuple(
        Verdict(hit.rule, len(made) == 1 and _same(session, hit, made[0]))
        for hit in session.state.shadows
    )


def _same(session: Session, hit: Hit, call: Call) -> bool:
    tool = session.app.catalog.find(hit.tool)
    if tool is None or tool.name != call.tool:
        return False
    defaults = tool.arguments.defaults
    return {**defaults, **hit.arguments} == {**defaults, **call.arguments}
