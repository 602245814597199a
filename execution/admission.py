"""Whether one call may run: its tool exists, its caller may use it, and its arguments fit."""

from dataclasses import replace

from ..core.calls import Call, PlannedCall
from ..core.ids import mint_call_id
from ..core.values import JsonObject, clip
from ..runtime.session import Session
from ..tools.catalog import PLAN_TOOL
from ..tools.tool import Tool

_UNCHECKED = "unchecked"


def call_id(session: Session, place: str) -> str:
    return mint_call_id(session.run.seed, session.state.round, place)


def new_call(session: Session, planned: PlannedCall, place: str, arguments: JsonObject) -> Call:
    """The record of a call, or of a step that will not become one."""
    tool = find_tool(session, planned, place)
    call = Call(
        call_id(session, place),
        tool.name if tool else clip(planned.tool, 200),
        arguments,
        version=tool.version if tool else "1" if planned.tool == PLAN_TOOL else None,
        place=place,
        round=session.state.round,
        proposal=planned.proposal,
        # Even a write that never runs is known for one. `admitted` gives it its digest.
        effect=_UNCHECKED if tool and not tool.read_only else None,
        repairs=planned.repairs,
    )
    if tool and tool.secret_paths:
        session.keep_secret(tool, call)
    return call


def find_tool(session: Session, planned: PlannedCall, place: str = "") -> Tool | None:
    """Rules and workflows reach any tool. Others reach only the versions that are offered."""
    catalog = session.app.catalog
    if session.state.hit or "/" in place:
        return catalog.find(planned.tool)
    return catalog.offered(planned.tool)


def refusal(session: Session, tool: Tool | None, call: Call) -> Call | None:
    """The call, ended, if there is no such tool or it is not for this caller."""
    caller = session.run.caller
    if tool is None:
        close = session.app.catalog.close_names(call.tool, caller)
        hint = f" Did you mean: {', '.join(close)}?" if close else ""
        return call.ended("invalid", "unknown_tool", f"There is no tool {call.tool!r}.{hint}")
    if not tool.allows(caller):
        return call.ended("denied", "forbidden", "This caller may not use this tool.")
    try:
        tool.bound_arguments(caller)
    except Exception:
        return call.ended("denied", "forbidden", "This caller lacks a value that the tool needs.")
    return None


def admitted(session: Session, tool: Tool | None, call: Call) -> Call:
    """The call with its final arguments, still `pending`; or else ended, with the reason."""
    if (refused := refusal(session, tool, call)) or tool is None:
        return refused or call
    caller = session.run.caller
    checked = tool.arguments.check(call.arguments, tool.bound_arguments(caller))
    if checked.problems:
        return call.ended("invalid", "invalid_arguments", checked.error)
    if checked.repairs:
        call = replace(call, arguments=checked.arguments, repairs=call.repairs + checked.repairs)
    if tool.secret_paths:
        session.keep_secret(tool, call)
    if tool.read_only:
        return call
    return replace(call, effect=caller.key(tool.name, _canonical(with_defaults(tool, call))))


def with_defaults(tool: Tool, call: Call) -> JsonObject:
    return {**tool.arguments.defaults, **call.arguments}


def _canonical(value: object) -> object:
    """A refund of 12 and one of 12.0 are the same call."""
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_canonical, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value
