"""Make one model call, and turn its reply into a plan or an answer."""

from dataclasses import replace

from ..core.errors import ErrorType
from ..core.ids import mint_proposal_id
from ..core.messages import Exchange, Message
from ..core.steps import State, Update
from ..core.templates import count
from ..execution.answers import report
from ..execution.outcomes import cause_of, failed_effects, found_nothing, is_repeat, open_failures
from ..execution.progress import is_stuck
from ..execution.proposals import plan_of
from ..execution.secrets import keep_named_secrets
from ..execution.shadows import verdicts
from ..llm.history import halved
from ..llm.parsing.reply import read_reply
from ..llm.prefix import as_sent, last_request, what_broke
from ..llm.prompts import EDITION, dated, day
from ..llm.request import build_messages
from ..rules.replies import is_question
from ..runtime.session import Move, Session
from ..tools.catalog import PLAN_TOOL


async def llm_decide(state: State, session: Session) -> Move:
    app = session.app
    number = state.model_calls + 1
    last = state.closing or number >= app.limits.max_model_calls or is_stuck(state)
    remarks = _remarks(state, session, last)
    exchange = await _exchange(state, session, remarks, last)
    if exchange.reply is None:
        return replace(_without_model(state, session, exchange), exchange=exchange)

    reply = read_reply(
        exchange.reply,
        app.definitions,
        (*state.offered, PLAN_TOOL) if app.plans else state.offered,
        lambda n: mint_proposal_id(session.run.seed, number, n),
    )
    if not isinstance(reply, Message):
        again = number < app.limits.max_model_calls and not is_stuck(state)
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
    if exchange.broke:
        move.reason += f"; broke the prefix: the {exchange.broke} changed"
    if remarks:  # they stay, so that the next request extends this one
        move.update["messages"] = (*remarks, *move.update.get("messages", ()))
    move.update["model_calls"] = number
    move.update["input_tokens"] = state.input_tokens + exchange.input_tokens
    move.update["output_tokens"] = state.output_tokens + exchange.output_tokens
    if state.shadows and move.next == "end":
        move.verdicts = verdicts(state, session)
    return move


def _remarks(state: State, session: Session, last: bool) -> tuple[Message, ...]:
    before = next((step for step in reversed(session.steps) if step.kind == "visit"), None)
    if last and state.offered:
        name = "closing"
    elif before and before.exchange and before.exchange.reply is not None:
        name = "retry"  # at temperature 0, the same request would get the same reply
    else:
        return ()
    text = session.app.prompts.texts[name]
    return (Message("remark", f"[{text}]"),) if text else ()


async def _exchange(
    state: State, session: Session, remarks: tuple[Message, ...], last: bool
) -> Exchange:
    app, recall = session.app, state.recall
    asked = Message("user", dated(session.run.text, recall, session.today))
    chars = app.limits.results_chars
    messages = build_messages(
        await _system(state, session),
        (*recall.history, asked, *state.messages, *remarks),
        app.definitions,
        min(chars, 2 * recall.prefix.room or chars),  # at two characters a token, half of the room
    )
    keep_named_secrets(session, session.run.text)
    traced = await session.callbacks.model_started(next(iter(app.models.names), ""), messages)
    exchange = await session.ask_model(
        messages, app.definitions.offered(() if last else state.offered)
    )
    keep_named_secrets(session, exchange.reply)
    if traced:
        await session.callbacks.model_ended(traced, exchange)
    before = last_request(session.steps)
    price = app.observer.prices.get(exchange.model)
    return replace(
        exchange,
        cost=price.of(exchange) if price else exchange.cost,
        broke=what_broke(as_sent(recall.prefix, before) if before else recall.prefix, exchange),
        edition=EDITION,
    )


async def _system(state: State, session: Session) -> str:
    app, run = session.app, session.run
    given = app.instructions
    instructions = given if isinstance(given, str) else await session.hook(given, run.caller)
    notes = app.definitions.instructions(state.offered)
    today = state.recall.prefix.today or day(session.today)
    return app.prompts.system([instructions, *notes, run.instructions], today)


def _answer(state: State, session: Session, text: str) -> Move:
    calls = state.calls
    # The model has read that a look-up found nothing, and its answer deals with that.
    failures = [call for call in open_failures(calls) if not found_nothing(call)]
    update: Update = {
        "status": "failed" if failures else "done",
        "asked": is_question(text, session.app.wording.language(session.language)),
    }
    # Whatever the model says, the user must learn that a side effect did not go as planned.
    if effects := failed_effects(calls):
        text = f"{text}\n\n{report(state, session, effects)}".rstrip()
    update["answer"] = text
    if failures:
        update["error"] = cause_of(failures)
    return Move("end", "answered", update)


def _without_model(state: State, session: Session, exchange: Exchange) -> Move:
    too_long = any(attempt.error_type == "context_too_long" for attempt in exchange.attempts)
    was_cut = session.steps[-1].node == "llm_decide" and "recall" in session.steps[-1].update
    if too_long and not was_cut and (state.recall.history or state.messages):
        recall = halved(state.recall, state.messages, session.secrets)
        update: Update = {"recall": recall, "model_calls": state.model_calls + 1}
        return Move("llm_decide", "too long for the model, so the history is cut", update)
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
