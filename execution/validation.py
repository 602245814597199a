"""Checking a whole plan before any of it runs."""

from ..core.calls import Call, PlannedCall
from ..plans.check import problems_of
from ..plans.workflow import alternatives
from ..runtime.session import Session
from ..tools.catalog import PLAN_TOOL
from .admission import admitted, find_tool, new_call, refusal
from .size import calls_needed, over_the_limit


def rejected_calls(session: Session, plan: tuple[PlannedCall, ...]) -> tuple[Call, ...]:
    """None if the plan is sound. Otherwise all of its calls, ended: those at fault say why."""
    faults = {step.id: fault for step in plan if (fault := _fault(session, step))}
    needed = 0 if faults else calls_needed(session, plan, {})
    if needed and (size := over_the_limit(session, session.state.calls, needed)):
        return tuple(_as_written(session, s).ended("invalid", "too_many_calls", size) for s in plan)
    steps = [step for step in plan if not step.literal]
    if steps and not faults:
        named = (each for step in steps for each in alternatives(step))
        tools = {each.tool: tool for each in named if (tool := find_tool(session, each))}
        for step, problem in problems_of(steps, tools.__getitem__, {}):
            kind = "bad_reference" if "${" in problem else "invalid_arguments"
            faults[step.id] = _as_written(session, step).ended("invalid", kind, problem)
    if not faults:
        return ()
    why = "Nothing ran, because another call was rejected. Send this one again."
    return tuple(
        faults.get(step.id) or _as_written(session, step).ended("skipped", "not_reached", why)
        for step in plan
    )


def _fault(session: Session, step: PlannedCall) -> Call | None:
    call, tool = _as_written(session, step), find_tool(session, step)
    if step.problem and (tool or step.tool == PLAN_TOOL):
        kind = "invalid_plan" if step.tool == PLAN_TOOL else "unreadable_arguments"
        return call.ended("invalid", kind, step.problem)
    if step.literal:
        call = session.validated[call.id] = admitted(session, tool, call)
        return call if call.settled else None
    for each in alternatives(step):
        named = new_call(session, each, step.id, each.arguments)
        if refused := refusal(session, find_tool(session, each), named):
            return call.ended(refused.status, refused.error_type or "", refused.error or "")
    return None


def _as_written(session: Session, step: PlannedCall) -> Call:
    return new_call(session, step, step.id, step.arguments)
