"""Comparing shadow rules with what the model decided."""

from ..core.calls import Call
from ..core.routing import Hit, Verdict
from ..core.steps import State
from ..runtime.session import Session
from ..tools.catalog import SEARCH_TOOL


def verdicts(state: State, session: Session) -> tuple[Verdict, ...]:
    """A rule agrees if its call is the only one that the run came to, corrections aside."""
    made = [
        call
        for call in state.calls
        if not call.at.parent
        and call.tool != SEARCH_TOOL
        and call.status not in ("invalid", "skipped")
    ]
    return tuple(
        Verdict(hit.rule, len(made) == 1 and _same(session, hit, made[0]))
        for hit in state.shadows
        # Where code would have asked for a value, a model that makes no call may be asking too.
        if made or not _to_ask(session, hit)
    )


def _to_ask(session: Session, hit: Hit) -> set[str]:
    """The parameters that code would have asked the user for."""
    if (tool := session.app.catalog.find(hit.tool)) is None:
        return set()
    return (set(tool.schema.get("required", ())) & tool.ask.keys()) - hit.arguments.keys()


def _same(session: Session, hit: Hit, call: Call) -> bool:
    tool = session.app.catalog.find(hit.tool)
    if tool is None or tool.name != call.tool:
        return False
    defaults = tool.arguments.defaults
    asked = _to_ask(session, hit)
    given = {name: value for name, value in call.arguments.items() if name not in asked}
    return {**defaults, **hit.arguments} == {**defaults, **given}
