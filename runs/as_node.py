"""A rail as one node of the user's own graph. The parent owns the history and the pause."""

import inspect
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import replace
from itertools import count
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.message import push_message
from langgraph.types import interrupt

from ..core.caller import Caller
from ..core.calls import Consent
from ..core.errors import Conflict, Forbidden, InputError, NotFound
from ..core.loops import bridge
from ..core.masking import masked
from ..core.messages import Message, Turn
from ..core.questions import Question, questions_in
from ..core.runs import Result, Token
from ..core.steps import Step, state_after
from ..core.values import JsonObject, digest
from ..core.wording import is_question
from ..execution.consent import may_decide, refusal_for
from ..execution.feedback import note_of
from ..runtime.app import App
from ..runtime.session import Emit, Event
from . import commands
from .replies import read_reply
from .request import Request, run_id_of
from .start import start
from .threads import NOTE_CHARS, holds_untrusted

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
    if any(
        isinstance(value, BaseCheckpointSaver) for value in config.get("configurable", {}).values()
    ):
        request = await _keyed(app, request, messages, config)
    stream = _MessageStream()
    emit = stream.hear if getattr(config.get("callbacks"), "handlers", None) else None
    result, shown = await start(app, request, emit), True
    # The parent reruns this node from the top, and `interrupt` gives its earlier answers in order.
    # So an answer is matched with the question that it was given to, not with the latest.
    for number in count():
        questions = questions_in(result.run_id, result.steps)
        if number == len(questions):
            break
        result, shown = await _ask_parent(app, result, questions[number], caller, shown, emit)
    return _message(app, result, stream.id_for(result.answer))


class _MessageStream:
    """Gives the model's tokens to the parent's `messages` stream, and to no tracer."""

    def __init__(self) -> None:
        self._parent = copy_context()
        self._id, self._text = str(uuid4()), ""
        self._is_live = False

    def hear(self, event: Event) -> None:
        if isinstance(event, Step):  # a question goes out as an interrupt, and so does its rerun
            self._is_live = event.update.get("status") != "paused"
        elif isinstance(event, Token) and self._is_live:
            if event.reset:  # what was withdrawn stays behind, as a message of its own
                self._id, self._text = str(uuid4()), ""
            if event.text:
                self._text += event.text
                chunk = AIMessageChunk(content=event.text, id=self._id)
                with suppress(KeyError):  # the node was called outside any graph
                    self._parent.run(push_message, chunk, state_key=None)

    def id_for(self, answer: str) -> str:
        """LangGraph streams the node's message too, unless it has seen its id."""
        return self._id if self._text == answer else str(uuid4())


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


async def _ask_parent(
    app: App, result: Result, question: Question, requester: Caller, shown: bool, emit: Emit | None
) -> tuple[Result, bool]:
    """`shown` says that the question goes to the requester, and not back to an approver."""
    then = state_after(result.steps[: question.step + 1])
    asked = {call.id: call.awaited for call in then.calls if call.awaited}
    calls = [
        {"id": c.id, "tool": c.tool, "arguments": c.arguments, "scope": asked[c.id].scope}
        for c in masked(then.calls, result.secrets)
        if c.id in asked
    ]
    text, problem = masked(question.text, result.secrets), JsonObject()
    while True:
        answer = interrupt({"question": text, "run_id": result.run_id, "calls": calls} | problem)
        problem = {}
        try:
            decisions, by = _decisions(answer, question, requester)
            if decisions is None:
                return await commands.cancel(app, result.run_id, requester), True
            if not shown and _is_typed(answer) and question.is_for_requester:
                shown = True
                continue
            _check_decides(asked, decisions, requester, by)
            result = await commands.resume(app, result.run_id, decisions, by, emit)
            if not by.is_same(requester):  # whose answer it is, with nothing masked
                result = (await commands.load(app, result.run_id, requester)).result
        except Conflict:  # it was decided elsewhere meanwhile
            return await commands.resume(app, result.run_id, None, requester), False
        except (Forbidden, InputError, NotFound) as error:
            # Ask again: raising would leave the parent with an answer that fails on every retry.
            problem = {"error": str(error)}
        if not problem and len(result.steps) > question.step + 1:
            return result, by.is_same(requester)


def _is_typed(answer: Any) -> bool:
    return isinstance(answer.get("approve") if isinstance(answer, Mapping) else answer, str)


def _check_decides(
    asked: Mapping[str, Consent], decisions: Mapping[str, bool], requester: Caller, by: Caller
) -> None:
    """By the run as it stood at that pause, so that a rerun of the node skips the same answers."""
    if not decisions or not asked.keys() >= decisions.keys():
        raise InputError(f"The calls that wait for a decision are: {', '.join(asked)}.")
    for id in decisions:
        if not may_decide(asked[id], requester, by):
            raise refusal_for(id, asked[id])


def _decisions(
    answer: Any, question: Question, requester: Caller
) -> tuple[Mapping[str, bool] | None, Caller]:
    """A parent resumes with a yes or no, decisions by id, or `{"approve": ..., "caller": ...}`."""
    by = requester
    if isinstance(answer, Mapping) and "approve" in answer:
        given = answer.get("caller") or requester
        by, answer = Caller(**given) if isinstance(given, Mapping) else given, answer["approve"]
    if isinstance(answer, str | bool):
        return read_reply(question, answer), by
    return answer if isinstance(answer, Mapping) else None, by


def _message(app: App, result: Result, id: str) -> AIMessage:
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
    return AIMessage(result.answer, id=id, response_metadata={"toolrail": facts})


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
