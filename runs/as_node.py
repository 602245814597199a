"""A rail as one node of the user's own graph. The parent owns the history and the pause."""

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.types import interrupt

from ..core.caller import Caller
from ..core.errors import Conflict, Forbidden, InputError, NotFound
from ..core.loops import bridge
from ..core.masking import masked
from ..core.messages import Message, Turn
from ..core.runs import Result
from ..core.steps import State, state_after
from ..core.values import JsonObject, digest
from ..core.wording import is_question, yes_or_no
from ..execution.consent import may_decide, refusal_for
from ..execution.feedback import note_of
from ..runtime.app import App
from . import commands
from .request import Request, run_id_of
from .start import start
from .threads import NOTE_CHARS, holds_untrusted

_CHECKPOINTER = "__pregel_checkpointer"
_MESSAGES_A_TURN = 4
"""Two, and room for what the parent's other nodes add."""


def as_node(app: Callable[[], App], caller: Caller | Callable[..., Caller]) -> Runnable[Any, Any]:
    async def avisit(state: Any, config: RunnableConfig) -> JsonObject:
        given = state["messages"] if isinstance(state, Mapping) else state.messages
        who = caller
        if not isinstance(who, Caller):
            who = who(*(state, config)[: len(inspect.signature(who).parameters)])
        return {"messages": [await _visit(app(), convert_to_messages(given), who, config)]}

    def visit(state: Any, config: RunnableConfig) -> JsonObject:
        return bridge.run(avisit(state, config))

    return RunnableLambda(visit, avisit, name="toolrail")


async def _visit(
    app: App, messages: list[BaseMessage], caller: Caller, config: RunnableConfig
) -> AIMessage:
    asked = max((n for n, message in enumerate(messages) if message.type == "human"), default=None)
    if asked is None:
        raise InputError("The graph's messages hold nothing from the user.")
    request = Request(
        messages[asked].text,
        caller=caller,
        history=_turns(
            messages[max(asked - _MESSAGES_A_TURN * app.limits.history_turns - 2, 0) : asked]
        ),
        instructions="\n\n".join(message.text for message in messages if message.type == "system"),
    )
    if config.get("configurable", {}).get(_CHECKPOINTER):
        request = await _keyed(app, request, messages, config)
    result = await start(app, request)
    # The parent reruns this node from the top, and `interrupt` gives its earlier answers in order.
    # So an answer is matched with the pause that it was given to, not with the latest.
    shown = True
    for number in count():
        pauses = [step for step in result.steps if step.update.get("status") == "paused"]
        if number == len(pauses):
            break
        result, shown = await _settle_pause(app, result, pauses[number].index, caller, shown)
    return _message(app, result)


async def _keyed(
    app: App, request: Request, messages: list[BaseMessage], config: RunnableConfig
) -> Request:
    """With a key that finds the same run whenever the parent comes with this request again."""
    metadata = config.get("metadata", {})
    namespace = metadata.get("langgraph_checkpoint_ns", "")
    nodes = [part.partition(":")[0] for part in namespace.split("|")]
    said = [(message.type, message.text) for message in messages]
    while len(said) > 1 and said[-1] == said[-2] and said[-1][0] == "human":
        said.pop()  # input that got no answer, and was sent again
    base = digest(str(config["configurable"].get("thread_id")), nodes, said, size=32)
    # The words alone do not tell: a parent that keeps no history may get them twice.
    marks = (f"step {metadata.get('langgraph_step')}", *filter(None, [messages[-1].id]))
    for attempt in count():
        record = await app.store.get(run_id_of(request.caller, key := f"{base}:{attempt}"))
        if record is None:
            break
        same = len(said) < len(messages) or not set(marks).isdisjoint(record.run.marks)
        # A finished run that only read is run anew, so that its answer is not stale.
        if same and (record.state.acted or record.run.status not in ("done", "failed")):
            break
    return replace(request, idempotency_key=key, marks=marks)


async def _settle_pause(
    app: App, result: Result, index: int, requester: Caller, shown: bool
) -> tuple[Result, bool]:
    """`shown` says that the question goes to the requester, and not back to an approver."""
    then = masked(state_after(result.steps[: index + 1]), result.secrets)
    waiting = {call.id: call.awaited.scope for call in then.calls if call.awaited}
    calls = [
        {"id": call.id, "tool": call.tool, "arguments": call.arguments, "scope": waiting[call.id]}
        for call in then.calls
        if call.id in waiting
    ]
    question: JsonObject = {"question": then.answer, "run_id": result.run_id, "calls": calls}
    problem: JsonObject = {}
    while True:
        answer, problem = interrupt(question | problem), {}
        try:
            decisions, by = _decisions(answer, waiting, requester)
            if decisions is None:
                return await commands.cancel(app, result.run_id, requester), True
            if not shown and isinstance(answer, str) and then.to_confirm:
                shown = True
                continue
            _check_decides(then, decisions, requester, by)
            result = await commands.resume(app, result.run_id, decisions, by)
            if not by.is_same(requester):  # whose answer it is, with nothing masked
                result = (await commands.load(app, result.run_id, requester)).result
        except Conflict:  # it was decided elsewhere meanwhile
            return await commands.resume(app, result.run_id, None, requester), False
        except (Forbidden, InputError, NotFound) as error:
            # Ask again: raising would leave the parent with an answer that fails on every retry.
            problem = {"error": str(error)}
        if not problem and len(result.steps) > index + 1:
            return result, by.is_same(requester)


def _check_decides(
    then: State, decisions: Mapping[str, bool], requester: Caller, by: Caller
) -> None:
    """By the run as it stood at that pause, so that a rerun of the node skips the same answers."""
    asked = {call.id: call.awaited for call in then.calls if call.awaited}
    if not decisions or not asked.keys() >= decisions.keys():
        raise InputError(f"The calls that wait for a decision are: {', '.join(asked)}.")
    for id in decisions:
        if not may_decide(asked[id], requester, by):
            raise refusal_for(id, asked[id])


def _decisions(
    answer: Any, waiting: Mapping[str, str | None], requester: Caller
) -> tuple[Mapping[str, bool] | None, Caller]:
    """A parent resumes with a yes or no, decisions by id, or `{"approve": ..., "caller": ...}`."""
    by = requester
    if isinstance(answer, Mapping) and "approve" in answer:
        given = answer.get("caller") or requester
        by, answer = Caller(**given) if isinstance(given, Mapping) else given, answer["approve"]
    if isinstance(answer, Mapping):
        return answer, by
    plain = yes_or_no(answer) if isinstance(answer, str) else answer
    if not isinstance(plain, bool):
        return None, by
    to_confirm = [id for id, scope in waiting.items() if scope is None]
    return dict.fromkeys(to_confirm or waiting, plain), by


def _message(app: App, result: Result) -> AIMessage:
    state = state_after(result.steps)
    facts = {
        "run_id": result.run_id,
        "path": result.path,
        "status": result.status,
        "tools": [call.tool for call in state.calls if call.version],
        "note": masked(note_of(state.calls, NOTE_CHARS), result.secrets),
        "asked": state.asked,
        "menu": list(state.menu),
        "untrusted": holds_untrusted(app, state),
    }
    return AIMessage(result.answer, response_metadata={"toolrail": facts})


def _turns(messages: Sequence[BaseMessage]) -> list[Turn]:
    turns, said = [], []
    for message in messages:
        if message.type == "human":
            said.append(message.text)
        elif message.type == "ai" and message.text:
            facts = message.response_metadata.get("toolrail", {})
            text = "\n\n".join(said) + facts.get("note", "") or "[The conversation goes on]"
            turns.append(
                Turn(
                    facts.get("run_id", ""),
                    time.time(),
                    (Message("user", text), Message("assistant", message.text)),
                    tuple(facts.get("tools", ())),
                    asked=facts["asked"] if "asked" in facts else is_question(message.text),
                    menu=tuple(facts.get("menu", ())),
                    untrusted=facts.get("untrusted", False),
                )
            )
            said = []
    if said:
        turns.append(Turn("", time.time(), (Message("user", "\n\n".join(said)),)))
    return turns
