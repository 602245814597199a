"""Outcomes as the user reads them, when code writes the answer."""

from collections.abc import Sequence

from ..core.calls import Call
from ..core.errors import ErrorType
from ..core.masking import masked
from ..core.places import Place
from ..core.spec import Text
from ..core.steps import State
from ..core.templates import fill, in_language, plainly
from ..core.values import clip, dumps
from ..plans.workflow import Workflow
from ..runtime.session import Session
from ..tools.catalog import SEARCH_TOOL
from .admission import with_defaults
from .outcomes import failed_effects, is_failure, open_failures

_QUIET = (
    ErrorType.CONDITION,
    ErrorType.REPEATED,
    ErrorType.REPEATED_FAILURE,
    ErrorType.NOT_REACHED,
    ErrorType.STEP_FAILED,
    ErrorType.STEP_REFUSED,
)


def report(state: State, session: Session, calls: Sequence[Call], first: str = "") -> str:
    """What ran and what did not. A reply template speaks only for a call that succeeded."""
    still_failed = {call.id for call in open_failures(calls)}
    finished = {(call.round, call.at) for call in calls if call.status == "ok"}
    lines = [first]
    for call in calls:
        made_good = is_failure(call) and call.id not in still_failed
        # Of a workflow that did not finish, say which of its side effects happened.
        inner = bool(call.at.parent and call.status == "ok" and not call.effect)
        inner = inner or any((call.round, place) in finished for place in call.at.parents)
        if call.settled and not (made_good or inner or call.tool == SEARCH_TOOL):
            line = "" if call.error_type in _QUIET else _line(state, session, call, calls)
            if call.status != "invalid" or line not in lines:  # a model may repeat one mistake
                lines.append(line)
    return "\n".join(filter(None, lines))


def question(state: State, session: Session) -> str:
    """What a paused run asks, with the final arguments whole, and quoted so that they stay data."""
    calls = state.calls
    waiting = [(call, call.awaited.scope) for call in calls if call.awaited]
    to_confirm = [call for call, scope in waiting if scope is None]
    lines = []
    for call in to_confirm or [call for call, _ in waiting]:
        tool = session.app.catalog.of(call)
        arguments = with_defaults(tool, call) if tool else call.arguments
        names = dict.fromkeys([*(tool.schema.get("properties", ()) if tool else ()), *arguments])
        shown = {
            k: arguments[k] for k in names if k in call.arguments or arguments.get(k) is not None
        }
        pairs = (f"{dumps(k)[1:-1]}={dumps(masked(v, session.secrets))}" for k, v in shown.items())
        lines.append(_visible(f"- {call.tool}({', '.join(pairs)})"))
    # Whoever is asked may never see the run's end, so this tells of every side effect that failed.
    ran = [c for c in calls if c.effect and c.started and c.round == state.round]
    told = {call.id for call in (*ran, *failed_effects(calls))}
    done = report(state, session, [call for call in calls if call.id in told])
    asking = session.say("confirm" if to_confirm else "approval", calls="\n".join(lines))
    return f"{done}\n{asking}" if done else asking


def _visible(text: str) -> str:
    """Nobody can consent to what a line break or a change of direction hides."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _line(state: State, session: Session, call: Call, calls: Sequence[Call]) -> str:
    if call.status == "ok":
        return _success(state, session, call, calls)
    if call.error_type in (ErrorType.DECLINED, ErrorType.REJECTED, ErrorType.EXPIRED):
        key = str(call.error_type)
    elif call.status == "unknown" and (tool := session.app.catalog.of(call)) and tool.idempotent:
        key = "unsure"
    else:
        key = call.status if call.status in ("error", "unknown") else "invalid"
    return session.say(key, tool=call.tool, error=call.error, id=call.id)


def _success(state: State, session: Session, call: Call, calls: Sequence[Call]) -> str:
    tool, hit = session.app.catalog.of(call), state.hit
    reply: Text | None = tool.reply if tool else None
    if hit and hit.reply and not call.at.parent:
        reply = hit.reply
    left_out = []
    if isinstance(tool, Workflow) and (
        left_out := [s for s in tool.plan if s.id not in call.result]
    ):
        reply = tool.otherwise
    if tool and reply:
        values = {**with_defaults(tool, call), **tool.bound_arguments(session.run.caller)}
        text = fill(in_language(reply, session.language), {**values, "result": call.result})
        if text is not None:
            return text
    if call.result is None and call.effect:
        return session.say("done", tool=call.tool)
    places = [Place(step.id, call.at) for step in left_out]
    skipped = [
        _line(state, session, c, calls) for c in calls if c.at in places and c.round == call.round
    ]
    return "\n".join([clip(plainly(call.result), session.app.limits.result_chars), *skipped])
