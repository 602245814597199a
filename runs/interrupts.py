"""A run's questions, as interrupts of a parent graph.

The parent reruns its node from the top, and `interrupt` gives the earlier answers again, in order.
So each answer is matched with the question that it was given to, and acts only the first time.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langgraph.types import interrupt

from ..core import views
from ..core.caller import Caller
from ..core.errors import Conflict, Forbidden, InputError, NotFound
from ..core.questions import Question, questions_in
from ..core.runs import Result
from ..core.secrets import masked
from ..core.steps import state_after
from ..core.values import JsonObject, digest
from ..execution.consent import may_decide, refusal_for
from ..runtime.app import App
from ..runtime.session import Emit, Session
from . import commands
from .replies.read import read_reply
from .request import Request, new_run, run_id_of
from .start import start
from .threads import turn_of


class Pauses:
    """Takes one visit of the parent's node through its run's questions."""

    def __init__(self, app: App, request: Request, emit: Emit | None) -> None:
        self._app, self._request, self._emit = app, request, emit
        self._shown = True
        """False after an approver's decision: the requester has not seen the next question yet."""
        self._acted = False
        """The last answer moved the run past its question."""
        self._before = ""
        """The answer to an aside, which comes before the question."""
        self.left: list[tuple[Result, str]] = []
        """Each run that the user left, and what they said instead, for the parent's history."""

    async def answered(self, result: Result) -> Result:
        """The result once no question is open. Until then, this raises LangGraph's interrupt."""
        number = 0
        while number < len(questions := questions_in(result.run_id, result.steps)):
            after = await self._ask(result, questions[number])
            number, result = number + 1 if after.run_id == result.run_id else 0, after
        return result

    async def _ask(self, result: Result, question: Question) -> Result:
        problem: JsonObject = {}
        while True:
            answer, problem = interrupt(self._payload(result, question) | problem), {}
            self._before = ""
            try:
                result = await self._act(result, question, *_split(answer, self._request.caller))
            except Conflict:  # it was decided elsewhere meanwhile
                self._shown = False
                return await commands.resume(self._app, result.run_id, None, self._request.caller)
            except (Forbidden, InputError, NotFound) as error:
                # Raising would leave the parent with an answer that fails on every retry.
                problem = {"error": str(error)}
            if self._acted and not problem:
                return result

    def _payload(self, result: Result, question: Question) -> JsonObject:
        waiting = [
            call for call in state_after(result.steps[: question.step + 1]).calls if call.waits
        ]
        calls = [
            {
                "id": c.id,
                "tool": c.tool,
                "arguments": c.arguments,
                "scope": getattr(c.waits, "scope", None),
            }
            for c in masked(waiting, result.secrets)
        ]
        shown = views.Question.of(masked(question, result.secrets))
        return shown | {"question": self._before + shown["text"], "calls": calls}

    async def _act(self, result: Result, question: Question, answer: Any, by: Caller) -> Result:
        app, requester = self._app, self._request.caller
        self._acted = True
        if not isinstance(answer, Mapping | bool):
            said = replace(
                self._request, text=str(answer), idempotency_key=None, marks=(), attachments=()
            )
            reply = read_reply(app, question, await new_run(app, said), named=True)
            if question.is_for_requester and not self._shown and reply.is_answer:
                self._shown, self._acted = True, False
                return result
            if question.is_for_requester and by.is_same(requester):
                return await self._reply(result, question, said)
            if reply.kind != "decision":
                return await commands.cancel(app, result.run_id, requester)
            answer = reply.yes
        decisions = (
            answer if isinstance(answer, Mapping) else {c.id: answer for c in question.calls}
        )
        _check_decides(result, question, decisions, requester, by)
        await commands.resume(app, result.run_id, decisions, by, self._emit)
        self._shown = by.is_same(requester)
        result = (await commands.load(app, result.run_id, requester)).result
        self._acted = len(result.steps) > question.step + 1
        return result

    async def _reply(self, result: Result, question: Question, said: Request) -> Result:
        """If the words are a request, its key finds that run again when the node is rerun."""
        app, caller = self._app, self._request.caller
        record = await commands.load(app, result.run_id, caller)
        key = digest(result.run_id, question.step, said.text, size=32)
        history = [*(said.history or ()), turn_of(Session(app, record))]
        memory = record.state.memory.handed_on(result.run_id)
        said = replace(said, idempotency_key=key, history=history, memory=memory)
        self._shown = True
        if len(record.steps) == question.step + 1:
            after = await start(app, replace(said, question=question.id), self._emit)
            if after.question and after.question.run_id != after.run_id:
                self._before = after.answer.removesuffix(after.question.text)
            record = await commands.load(app, result.run_id, caller)
        moved_on = record.steps[question.step + 1].next == "end"
        if moved_on and await app.store.get(run_id_of(caller, key)):
            self.left.append((record.result, said.text))
            self._request = replace(self._request, history=history)
            return await start(app, said)
        return record.result


def _split(answer: Any, requester: Caller) -> tuple[Any, Caller]:
    """An approver's answer is `{"approve": ..., "caller": ...}`."""
    if not (isinstance(answer, Mapping) and "approve" in answer):
        return answer, requester
    by = answer.get("caller") or requester
    return answer["approve"], Caller(**by) if isinstance(by, Mapping) else by


def _check_decides(
    result: Result, question: Question, decisions: Mapping[str, bool], requester: Caller, by: Caller
) -> None:
    """By the run as it stood at that pause, so that a rerun of the node skips the same answers."""
    then = state_after(result.steps[: question.step + 1])
    asked = {call.id: call.awaited for call in then.calls if call.awaited}
    if not decisions or not asked.keys() >= decisions.keys():
        raise InputError(f"The calls that wait for a decision are: {', '.join(asked) or 'none'}.")
    for id in decisions:
        if not may_decide(asked[id], requester, by):
            raise refusal_for(id, asked[id])
