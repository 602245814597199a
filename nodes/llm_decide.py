"""Make one model call, and turn its reply into a plan or an answer."""

from dataclasses import replace

from ..core.calls import Plan, PlannedCall
from ..core.copies import changed
from ..core.errors import ErrorType
from ..core.failures import MODEL_ADVICE
from ..core.ids import mint_proposal_id
from ..core.messages import Exchange, Message
from ..core.places import Place
from ..core.steps import State, Update
from ..core.templates import count
from ..core.values import Json, dumps
from ..execution.answers import report
from ..execution.finishing import finished, gave_up_on_output, output_in
from ..execution.outcomes import found_nothing, is_repeat, open_failures
from ..execution.proposals import plan_of
from ..execution.secrets import keep_named_secrets
from ..execution.shadows import verdicts
from ..execution.stuck import is_stuck
from ..llm.history import halved
from ..llm.parsing.reply import Unusable, read_reply
from ..llm.prefix import as_sent, last_request, what_broke
from ..llm.prompts import EDITION, dated, day
from ..llm.providers.failures import NO_KEY
from ..llm.request import build_messages
from ..rules.replies import is_question
from ..runtime.outputs import OUTPUT_TOOL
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
        (*state.offered, *[PLAN_TOOL] * app.plans, *[OUTPUT_TOOL] * bool(session.output)),
        lambda n: mint_proposal_id(session.run.seed, number, n),
    )
    proposals = reply.proposals if isinstance(reply, Message) else ()
    if session.run.no_tools and any(each.tool != OUTPUT_TOOL for each in proposals):
        reply = Unusable("unusable_call")
    if not isinstance(reply, Message) and reply.advice:
        message = "model_out_of_tokens" if reply.reason == "length" else "model_filtered"
        move = _give_up(state, session, ErrorType.MODEL_REFUSED, message)
    elif not isinstance(reply, Message):
        again = number < app.limits.max_model_calls and not is_stuck(state)
        move = Move("llm_decide", f"unusable reply: {reply.reason}")
        if not again:
            move = _give_up(state, session, ErrorType.MODEL_UNUSABLE, error=reply.reason)
    elif session.output and (found := output_in(session.output, reply)):
        output, told = found
        if not told:
            move = await _answer(state, session, dumps(output), output)
        elif number >= app.limits.max_model_calls or is_stuck(state) or gave_up_on_output(state):
            move = _give_up(state, session, ErrorType.MODEL_UNUSABLE, error=ErrorType.NO_OUTPUT)
            move.update["error"] = ErrorType.NO_OUTPUT
        else:
            move = Move("llm_decide", "the output does not fit", {"messages": told})
    elif not reply.proposals:
        move = await _answer(state, session, reply.content)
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
    if before and before.node == "llm_decide" and "messages" in before.update and session.output:
        return ()  # it has just been told what is wrong with its output
    if last and session.output:
        return (Message("remark", f"[Call only {OUTPUT_TOOL} in this reply.]"),)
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
    tools = app.definitions.offered(state.offered)
    tools += [session.output.definition] if session.output else []
    exchange = await session.ask_model(messages, tools, last and not session.output)
    keep_named_secrets(session, exchange.reply)
    if traced:
        await session.callbacks.model_ended(traced, exchange)
    before = last_request(session.steps)
    price = app.observer.prices.get(exchange.model)
    return changed(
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


async def _answer(state: State, session: Session, text: str, output: Json = None) -> Move:
    # The model has read that a look-up found nothing, and its answer deals with that.
    failures = [call for call in open_failures(state.calls) if not found_nothing(call)]
    update = await finished(state, session, text, failures, output)
    language = session.app.wording.language(session.language)
    update["asked"] = output is None and text in update["answer"] and is_question(text, language)
    return Move("end", "answered", update)


def _without_model(state: State, session: Session, exchange: Exchange) -> Move:
    sampled = next((hit for hit in state.shadows if hit.withheld == "sample"), None)
    if sampled and not state.calls:  # an audit must not cost the user their answer
        hit = replace(sampled, withheld=None)
        plan = Plan((PlannedCall(hit.tool, hit.arguments, str(Place.alone(1))),))
        taken: Update = {"path": "fast", "shadows": (), "hit": hit, "plan": plan}
        return Move("validate", f"no model to audit rule {hit.rule}, so it acts", taken)
    too_long = any(attempt.error_type == "context_too_long" for attempt in exchange.attempts)
    was_cut = session.steps[-1].node == "llm_decide" and "recall" in session.steps[-1].update
    if too_long and not was_cut and (state.recall.history or state.messages):
        recall = halved(state.recall, state.messages, session.secrets)
        update: Update = {"recall": recall, "model_calls": state.model_calls + 1}
        return Move("llm_decide", "too long for the model, so the history is cut", update)
    if not exchange.attempts:
        move = _give_up(state, session, ErrorType.NO_MODEL)
    elif (error := exchange.attempts[-1].error_type) == "auth":
        keyless = (exchange.attempts[-1].error or "").startswith(NO_KEY)
        move = _give_up(state, session, ErrorType.MODEL_AUTH, "model_no_key" if keyless else "")
    elif error in MODEL_ADVICE:
        move = _give_up(state, session, ErrorType.MODEL_REFUSED, f"model_{error}")
    else:
        move = _give_up(state, session, ErrorType.MODEL_DOWN, error=error)
    move.update["path"] = "fallback"
    return move


def _give_up(
    state: State, session: Session, why: ErrorType, message: str = "", **values: object
) -> Move:
    """Say why, and show the results that there are."""
    answer = report(state, session, state.calls, session.say(message or why, **values))
    return Move("end", why.replace("_", " "), {"status": "failed", "error": why, "answer": answer})
