"""Make one model call, and turn its reply into a plan or an answer."""

from dataclasses import replace

from ..core.ids import mint_proposal_id
from ..core.messages import Exchange, Message
from ..core.steps import Update
from ..core.templates import count
from ..core.wording import is_question
from ..execution.answers import report
from ..execution.outcomes import failed_effects, open_failures
from ..execution.proposals import plan_of
from ..execution.secrets import keep_named_secrets
from ..execution.shadows import verdicts
from ..llm.parsing.reply import read_reply
from ..llm.request import build_messages
from ..runtime.checks import ask
from ..runtime.session import Move, Session


async def llm_decide(session: Session) -> Move:
    app, state = session.app, session.state
    number = state.model_calls + 1
    last = state.closing or number >= app.limits.max_model_calls
    offered = () if last else state.offered
    transcript = (*state.recall.history, Message("user", session.run.text), *state.messages)
    messages = build_messages(await _system(session, last), transcript, app.definitions, app.limits)
    exchange = await session.ask_model(messages, [app.definitions.of(name) for name in offered])
    keep_named_secrets(session, exchange)
    if exchange.reply is None:
        return replace(_without_model(session, exchange), exchange=exchange)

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
            move = _give_up(session, "model_unusable", error=reply.reason)
    elif not reply.proposals:
        move = _answer(session, reply.content)
    elif last:
        repeating = any((call.error_type or "").startswith("repeated") for call in state.calls)
        move = _give_up(session, "repeated" if repeating else "model_budget", count=number)
    else:
        plan = plan_of(session, reply.proposals)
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
        move.verdicts = verdicts(session, state.calls)
    return move


async def _system(session: Session, last: bool) -> str:
    app, run = session.app, session.run
    given = app.instructions
    instructions = given if isinstance(given, str) else await ask(given, run.caller)
    remark = None
    if last and session.state.offered:
        remark = "closing"
    elif next((s.node for s in reversed(session.steps) if s.kind == "visit"), None) == "llm_decide":
        remark = "retry"  # at temperature 0, the same request would get the same reply
    notes = app.definitions.instructions(session.state.offered)
    return app.prompts.system([instructions, *notes, run.instructions], session.today, remark)


def _answer(session: Session, text: str) -> Move:
    calls = session.state.calls
    failures = open_failures(calls)
    update: Update = {"status": "failed" if failures else "done", "asked": is_question(text)}
    # Whatever the model says, the user must learn that a side effect did not go as planned.
    if effects := failed_effects(calls):
        text = f"{text}\n\n{report(session, effects)}".rstrip()
    update["answer"] = text
    if failures:
        update["error"] = failures[-1].error_type
    return Move("end", "answered", update)


def _without_model(session: Session, exchange: Exchange) -> Move:
    if not exchange.attempts:
        move = _give_up(session, "no_model")
    elif (error := exchange.attempts[-1].error_type) == "auth":
        move = _give_up(session, "model_auth")
    else:
        move = _give_up(session, "model_down", error=error)
    move.update["path"] = "fallback"
    return move


def _give_up(session: Session, why: str, **values: object) -> Move:
    """Say why, and show the results that there are."""
    answer = report(session, session.state.calls, session.say(why, **values))
    return Move("end", why.replace("_", " "), {"status": "failed", "error": why, "answer": answer})
