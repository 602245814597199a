"""Turn outcomes into a reply, or into tool messages for the model."""

from ..core.calls import Call
from ..core.errors import ErrorType
from ..core.steps import State, Update
from ..execution.answers import report
from ..execution.feedback import tool_messages
from ..execution.outcomes import SAID_NO, cause_of, is_repeat, open_failures
from ..execution.shadows import verdicts
from ..runtime.session import Move, Session
from ..tools.catalog import SEARCH_TOOL


async def reinject(state: State, session: Session) -> Move:
    app = session.app
    calls = state.planned
    update: Update = {}
    if any(call.attempts and _is(session, call, "untrusted") for call in calls):
        update["untrusted"] = True
    # After a settlement, the model has had its say on these calls already.
    if state.path == "fast" or not state.messages[-1].proposals:
        return _reply(state, session, update)

    proposals = state.messages[-1].proposals
    update["messages"] = tool_messages(proposals, calls, app.limits)
    if state.memory.handoff or _needs_no_model(session, calls):
        return _reply(state, session, update)
    repeating = all(c.effect and is_repeat(c) for c in calls)
    if (calls and repeating) or any(call.status == "unknown" for call in calls):
        update["closing"] = True
    if any(call.tool == SEARCH_TOOL and call.status == "ok" for call in calls):
        return Move("inject", "the model searched for tools", update)
    return Move("llm_decide", "outcomes go to the model", update)


def _needs_no_model(session: Session, calls: list[Call]) -> bool:
    """Every call is of a `final` tool and succeeded, or a person's no left nothing to do."""
    if any(call.error_type in (*SAID_NO, ErrorType.EXPIRED) for call in calls):
        return not any(call.status == "ok" and call.consents for call in calls)
    asked = [call for call in calls if not call.at.parent]
    return bool(asked) and all(c.status == "ok" and _is(session, c, "final") for c in asked)


def _is(session: Session, call: Call, option: str) -> bool:
    return getattr(session.app.catalog.of(call), option, False)


def _reply(state: State, session: Session, update: Update) -> Move:
    failures = open_failures(state.calls)
    # Of earlier rounds, which only the model has seen, tell the side effects and the failures.
    earlier = [c for c in state.calls if (c.effect and c.status != "skipped") or c in failures]
    told = [call for call in state.calls if call.round == state.round or call in earlier]
    update["answer"] = report(state, session, told)
    update["status"] = "failed" if failures else "done"
    if failures:
        update["error"] = cause_of(failures)
    compared = verdicts(state, session) if state.shadows else ()
    return Move("end", "replied by code", update, verdicts=compared)
