"""Counting calls before they run, so that a plan that is too large is not stopped halfway."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from ..core.calls import Call, PlannedCall
from ..core.values import JsonObject
from ..plans.check import arguments_for
from ..plans.expressions import ExpressionError
from ..plans.references import filled
from ..plans.workflow import Workflow
from ..tools.tool import Tool
from .admission import Admission


def calls_needed(
    admission: Admission, plan: Sequence[PlannedCall], scope: JsonObject, in_workflow: bool = False
) -> int:
    """As far as `scope` tells: a list that a later step will give counts as one item."""
    needed = 0
    for step in plan:
        tool, items, arguments = admission.tool(step, in_workflow), None, {}
        if step.for_each is not None:
            with suppress(ExpressionError):
                items = filled(step.for_each, scope)
        if isinstance(tool, Workflow):
            with suppress(ExpressionError):
                arguments = arguments_for(tool, step, scope)
        times = len(items) if isinstance(items, list) else 1
        needed += times * calls_of(admission, tool, arguments)
    return needed


def calls_of(admission: Admission, tool: Tool | None, arguments: JsonObject) -> int:
    if not isinstance(tool, Workflow):
        return 1
    return calls_needed(admission, tool.plan, {"input": arguments}, in_workflow=True)


def over_the_limit(admission: Admission, made: Collection[Call], needed: int) -> str | None:
    """The reason, if the run has no room for so many more calls."""
    limit, total = admission.session.app.limits.max_calls, len(made) + needed
    if total > limit:  # a workflow's own record is no call of a tool
        total -= sum(isinstance(admission.session.app.catalog.of(call), Workflow) for call in made)
    return (
        f"A run may make {limit} calls at most, and this needs {total}." if total > limit else None
    )
