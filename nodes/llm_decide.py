"""Make one model call, and turn its reply into a plan or an answer."""

from dataclasses import replace

from ..core.errors import ErrorType
from ..core.ids import mint_proposal_id
from ..core.messages import Exchange, Message
from ..core.steps import State, Update
from ..core.templates import count
from ..core.wording import is_question
from ..execution.answers import report
from ..execution.outcomes import cause_of, failed_effects, is_repeat, open_failures
from ..execution.proposals import plan_of
from ..execution.secrets import keep_named_secrets
from ..execution.shadows import verdicts
from ..llm.parsing.reply import read_reply
from ..llm.request import build_messages
from ..runtime.hooks import ask
from ..runtime.session import Move, Session


async def llm_decide(state: State, session: Session) -> Move:
    app = session.app
    number = state.model_calls + 1
    last = state.closing or number >= app.limits.max_model_calls
    offered = () if last else state.offered
    transcript = (*state.recall.history, Message("user", session.run.text), *state.messages)
    messages = build_messages(
        await _system(state, session, last), transcript, app.definitions, app.limits
    )
    keep_named_secrets(session, session.run.text)
    traced = await session.callbacks.model_started(next(iter(app.models.names), ""), messages)
    exchange = await session.ask_model(messages, [app.definitions.of(name) for name in offered])
    keep_named_secrets(session, exchange.reply)
    if traced:
        await session.callbacks.model_ended(traced, exchange)
    if exchange.reply is None:
        return replace(_without_model(state, session, exchange), exchange=exchange)

    reply = read_reply(
        exchange.reply,
        app.definitions,
        state.offered,
        lambda n: mint_proposal_id(session.run.seed, number, n),
    )
    if not isinstance(reply, Message):
        again = number < app.limits.max_model_calls
        move = Move("llm_decide", f"unusable reply: {reply.reason}")
        if not again:
            move = _give_up(state, session, ErrorType.MODEL_UNUSABLE, error=reply.reason)
    elif not reply.proposals:
        move = _answer(state, session, reply.content)
    elif last:
        repeating = any(map(is_repeat, state.calls))
        move = _give_up(
            state,
            session,
            ErrorType.REPEATED if repeating else ErrorType.MODEL_BUDGET,
            count=number,
        )
    else:
        plan = plan_of(state, session, reply.proposals)
        move = Move(
            "validate",
            f"planned {count(len(plan.calls), 'call')}",
            {"messages": (reply,), "plan": plan},
        )

    move.exchange = exchange
    move.update["model_calls"] = number
    move.update["input_tokens"] = state.input_tokens + exchange.input_tokens
    move.update["output_tokens"] = state.output_tokens + exchange.output_tokens
    if state.shadows and move.next == "end":
        move.verdicts = verdicts(state, session)
    return move


async def _system(state: State, session: Session, last: bool) -> str:
    app, run = session.app, session.run
    given = app.instructions
    instructions = given if isinstance(given, str) else await ask(given, run.caller)
    remark = None
    if last and state.offered:
        remark = "closing"
    elif next((s.node for s in reversed(session.steps) if s.kind == "visit"), None) == "llm_decide":
        remark = "retry"  # at temperature 0, the same request would get the same reply
    notes = app.definitions.instructions(state.offered)
    return app.prompts.system([instructions, *notes, run.instructions], session.today, remark)


def _answer(state: State, session: Session, text: str) -> Move:
    calls = state.calls
    failures = open_failures(calls)
    update: Update = {"status": "failed" if failures else "done", "asked": is_question(text)}
    # Whatever the model says, the user must learn that a side effect did not go as planned.
    if effects := failed_effects(calls):
        text = f"{text}\n\n{report(state, session, effects)}".rstrip()
    update["answer"] = text
    if failures:
        update["error"] = cause_of(failures)
    return Move("end", "answered", update)


def _without_model(state: State, session: Session, exchange: Exchange) -> Move:
    if not exchange.attempts:
        move = _give_up(state, session, ErrorType.NO_MODEL)
    elif (error := exchange.attempts[-1].error_type) == "auth":
        move = _give_up(state, session, ErrorType.MODEL_AUTH)
    else:
        move = _give_up(state, session, ErrorType.MODEL_DOWN, error=error)
    move.update["path"] = "fallback"
    return move


def _give_up(state: State, session: Session, why: ErrorType, **values: object) -> Move:
    """Say why, and show the results that there are."""
    answer = report(state, session, state.calls, session.say(why, **values))
    return Move("end", why.replace("_", " "), {"status": "failed", "error": why, "answer": answer})
