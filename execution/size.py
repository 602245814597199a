"""Counting calls before they run, so that a plan that is too large is not stopped halfway."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from ..core.calls import Call, PlannedCall
from ..core.values import JsonObject
from ..plans.check import arguments_for
from ..plans.expressions import ExpressionError
from ..plans.references import filled
from ..plans.workflow import Workflow
from ..runtime.session import Session
from ..tools.tool import Tool
from .admission import find_tool


def calls_needed(
    session: Session, plan: Sequence[PlannedCall], scope: JsonObject, place: str = ""
) -> int:
    """As far as `scope` tells: a list that a later step will give counts as one item."""
    needed = 0
    for step in plan:
        tool, items, arguments = find_tool(session, step, place), None, {}
        with suppress(ExpressionError):
            items = filled(step.for_each, scope)
        if isinstance(tool, Workflow):
            with suppress(ExpressionError):
                arguments = arguments_for(tool, step, scope)
        times = len(items) if isinstance(items, list) else 1
        needed += times * calls_of(session, tool, arguments)
    return needed


def calls_of(session: Session, tool: Tool | None, arguments: JsonObject) -> int:
    if not isinstance(tool, Workflow):
        return 1
    return calls_needed(session, tool.plan, {"input": arguments}, "/")


def over_the_limit(session: Session, made: Collection[Call], needed: int) -> str | None:
    """The reason, if the run has no room for so many more calls."""
    limit, total = session.app.limits.max_calls, len(made) + needed
    if total > limit:  # a workflow's own record is no call of a tool
        total -= sum(isinstance(session.app.catalog.of(call), Workflow) for call in made)
    return (
        f"A run may make {limit} calls at most, and this needs {total}." if total > limit else None
    )
