"""Running a plan.

Reads start as soon as their inputs exist. A side effect runs alone, in its turn. The walk always
starts from the top: a call's id follows from its place, so after a pause or a crash it finds the
calls that have ended, and goes on from there.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..core.calls import Call, PlannedCall
from ..core.values import Json, JsonObject
from ..plans.check import GIVEN, arguments_for, read_decimals
from ..plans.expressions import ExpressionError, holds, names
from ..plans.references import filled, needs
from ..plans.workflow import Workflow, alternatives
from ..runtime.session import Move, Session
from ..tools.tool import Tool
from .admission import admitted, call_id, find_tool, new_call
from .call import checked, checked_again, perform, save_outcome
from .consent import consents_for
from .outcomes import REFUSED, may_have_happened, with_lost_tries
from .repeats import repeat_of
from .size import calls_needed, calls_of, over_the_limit


@dataclass(frozen=True, slots=True)
class Outcome:
    kind: Literal["ok", "left_out", "refused", "failed", "waiting"]
    """Each is worse than those before it."""
    value: Json = None


_ORDER = ("ok", "left_out", "refused", "failed", "waiting")
WAITING = Outcome("waiting")


def _worst(outcomes: Sequence[Outcome]) -> Outcome:
    return max(outcomes, key=lambda outcome: _ORDER.index(outcome.kind), default=Outcome("ok"))


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


class Execution:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.calls = {call.id: call for call in session.state.calls}
        self.waiting = False
        """A call waits for consent, so no later side effect may start."""
        self._reads_wait = False
        self._halted: Literal["failed", "refused"] | None = None
        self._lost = False
        self._within: str | None = None
        """The `effect` of the outermost workflow with side effects that is under way."""

    async def steps(
        self, plan: Sequence[PlannedCall], given: JsonObject, prefix: str = ""
    ) -> dict[str, Outcome]:
        if len(plan) == 1:
            return {plan[0].id: await self._step(plan[0], {}, given, prefix)}
        tasks: dict[str, asyncio.Task[Outcome]] = {}
        try:
            for step in plan:
                writes = self._writes(step, prefix)
                if writes:
                    await asyncio.gather(*tasks.values())
                inputs = {name: tasks[name] for name in sorted(needs(step)) if name in tasks}
                tasks[step.id] = asyncio.create_task(self._step(step, inputs, given, prefix))
                if writes:
                    await tasks[step.id]
            return dict(zip(tasks, await asyncio.gather(*tasks.values()), strict=True))
        finally:
            for task in tasks.values():
                task.cancel()

    def _writes(self, step: PlannedCall, prefix: str) -> bool:
        tools = (find_tool(self._session, each, prefix) for each in alternatives(step))
        return any(tool and not tool.read_only for tool in tools)

    async def _step(
        self,
        step: PlannedCall,
        inputs: dict[str, asyncio.Task[Outcome]],
        given: JsonObject,
        prefix: str,
    ) -> Outcome:
        place, writes = prefix + step.id, self._writes(step, prefix)
        earlier = {name: await task for name, task in inputs.items()}
        scope = {**given, **{name: outcome.value for name, outcome in earlier.items()}}
        if blocked := [name for name, outcome in earlier.items() if outcome.kind != "ok"]:
            outcome = Outcome(_worst([earlier[name] for name in blocked]).kind)
            if outcome.kind != "waiting":
                why = "condition" if outcome.kind == "left_out" else "dependency"
                self._skip(step, place, why, f"It needs {blocked[0]}, which gave no result.")
        elif step.for_each is None:
            outcome = await self._conditional(step, scope, place)
        else:
            outcome = await self._each(step, scope, place, writes)
        if writes:
            self._after_write(outcome)
        return outcome

    def _after_write(self, outcome: Outcome) -> None:
        if outcome.kind == "waiting":
            self._reads_wait = True  # a later read should see the write
        elif outcome.kind == "failed":
            self._halted = "failed"
        elif outcome.kind == "refused":
            self._halted = self._halted or "refused"

    async def _each(
        self, step: PlannedCall, scope: JsonObject, place: str, writes: bool
    ) -> Outcome:
        limit = self._session.app.limits.max_items
        try:
            if step.when and "item" not in names(step.when) and not holds(step.when, scope):
                return self._left_out(step, place)
            items = filled(step.for_each, scope)
            if not isinstance(items, list):
                raise ExpressionError("for_each does not give a list")
            if len(items) > limit:
                raise ExpressionError(f"for_each has {len(items)} items, and the limit is {limit}")
        except ExpressionError as error:
            return self._unresolved(step, place, error)
        if writes and call_id(self._session, f"{place}[0]") not in self.calls:
            needed = calls_needed(self._session, [step], scope, place)
            if problem := over_the_limit(self._session, self.calls.values(), needed):
                call = new_call(self._session, step, place, step.arguments)
                return self._outcome(self._note(call.ended("invalid", "too_many_calls", problem)))

        async def one(index: int) -> Outcome:
            await asyncio.sleep(0)  # or a deadline could not act among items that are left out
            return await self._conditional(
                step, {**scope, "item": items[index]}, f"{place}[{index}]"
            )

        if writes:
            outcomes = []
            for index in range(len(items)):
                outcomes.append(await one(index))
                self._after_write(outcomes[-1])
        else:
            outcomes = await asyncio.gather(*map(one, range(len(items))))
        kept = [outcome for outcome in outcomes if outcome.kind != "left_out"]
        return Outcome(_worst(kept).kind, [outcome.value for outcome in kept])

    async def _conditional(self, step: PlannedCall, scope: JsonObject, place: str) -> Outcome:
        try:
            if step.when and not holds(step.when, scope):
                return self._left_out(step, place)
        except ExpressionError as error:
            return self._unresolved(step, place, error)
        halted = self._halted
        outcome = await self._call(step, scope, place)
        if outcome.kind != "failed" or step.fallback is None or self._lost:
            return outcome
        if self.calls[call_id(self._session, place)].status not in ("error", "invalid"):
            return outcome  # what a check refused must not be done another way
        self._halted = halted
        fallback = replace(step.fallback, proposal=step.proposal)
        return await self._conditional(fallback, scope, f"{place}!")

    async def _call(self, step: PlannedCall, scope: JsonObject, place: str) -> Outcome:
        session = self._session
        call = self.calls.get(id := call_id(session, place))
        if call and call.settled:
            return self._outcome(call)
        waited = call is not None
        if call:  # its arguments are final: consent was asked for them, or an attempt was made
            tool = session.app.catalog.of(call)
            call = admitted(session, tool, replace(call, status="pending"))
        else:
            tool = find_tool(session, step, place)
            try:
                arguments = arguments_for(tool, step, scope)
            except ExpressionError as error:
                return self._unresolved(step, place, error)
            call = session.validated.pop(id, None)
            call = call or admitted(session, tool, new_call(session, step, place, arguments))
            call = await self._prepared(tool, call)
        if call.settled or tool is None:
            return self._outcome(self._note(call))
        if call.awaited:
            self.waiting = True
            self._note(call)
            return WAITING
        if self._reads_wait if tool.read_only else self.waiting:
            return WAITING
        if not session.app.checks.call or self._has_begun(call):
            return await self._run(tool, call)
        # What the checks saw may have changed while the call waited for a person or for its turn.
        async with session.app.runner.turn(tool) as queued:
            if (waited or queued) and not self._stopped(tool, call):
                call = await checked_again(session, tool, call, arguments_for(tool, step, scope))
            return self._outcome(self._note(call)) if call.settled else await self._run(tool, call)

    def _has_begun(self, call: Call) -> bool:
        """Of a workflow that paused or was cut short among its steps."""
        inside = f"{call.place}/"
        return any(
            c.round == call.round and c.place.startswith(inside) for c in self.calls.values()
        )

    async def _prepared(self, tool: Tool | None, call: Call) -> Call:
        session = self._session
        if tool and not call.settled and session.app.checks.call:
            call = await checked(session, tool, call)
        if tool is None or call.settled:
            return call
        # A workflow's steps count, and it is refused as a whole before any of them runs.
        if not (isinstance(tool, Workflow) and self._has_begun(call)):
            needed = calls_of(session, tool, call.arguments)
            if problem := over_the_limit(session, self.calls.values(), needed):
                return call.ended("error", "too_many_calls", problem)
        if repeated := repeat_of(tool, call, self.calls.values()):
            return repeated
        if consents := consents_for(session, tool, call):
            call = replace(call, consents=consents)
        return self._stopped(tool, call) or call

    def _stopped(self, tool: Tool, call: Call) -> Call | None:
        """After a refusal, only a side effect with consent of its own goes on."""
        if tool.read_only or not self._halted or (self._halted == "refused" and call.consents):
            return None
        why = "failed" if self._halted == "failed" else "was refused"
        return call.ended("skipped", f"after_{self._halted}", f"An earlier side effect {why}.")

    async def _run(self, tool: Tool, call: Call) -> Outcome:
        session = self._session
        if stopped := self._stopped(tool, call):
            return self._outcome(self._note(stopped))
        if session.outcome_unsaved:
            session.add_step("execute", Move("execute", "recorded an outcome", kind="progress"))
            await save_outcome(session)
        if isinstance(tool, Workflow):
            return await self._workflow(tool, call)
        if self._within and not tool.read_only:
            call = replace(call, within=self._within)
        self._note(call)  # so that calls are listed in the order that they started
        cancelled = _cancellations()
        call = self._note(await perform(session, tool, call))
        if _cancellations() > cancelled:  # the tool swallowed it
            raise asyncio.CancelledError
        return self._outcome(call)

    async def _workflow(self, workflow: Workflow, call: Call) -> Outcome:
        session, started = self._session, time.time()
        if call.effect and not self._has_begun(call) and await session.is_half_done(call):
            why = "A step of an earlier try may have taken effect. A person must check that first."
            return self._outcome(self._note(call.ended("denied", "unsettled", why)))
        inputs = workflow.inputs(call.arguments, session.run.caller)
        given = {"input": read_decimals(workflow, inputs), GIVEN: list(call.arguments)}
        with session.app.observer.spans.tool(call) as span:
            outer = self._within
            if call.effect:  # it runs alone, so no other step is under way
                self._within = outer or call.effect
            outcomes = await self.steps(workflow.plan, given, f"{call.place}/")
            if call.effect:
                self._within = outer
            kind = _worst(list(outcomes.values())).kind
            if kind == "waiting":
                return WAITING
            result = {name: o.value for name, o in outcomes.items() if o.kind == "ok"}
            ms = (time.time() - started) * 1000
            call = replace(call, status="ok", result=result, started=started, ms=ms)
            if kind == "failed":
                call = call.ended("error", "step_failed", "One of its steps failed.")
            elif kind == "refused":
                call = call.ended("denied", "step_refused", "One of its steps was refused.")
            session.keep_secret(workflow, call)
            span.called(call, session.secrets)
        return self._outcome(self._note(call))

    def _outcome(self, call: Call) -> Outcome:
        if call.status == "ok" or call.error_type == "repeated":
            return Outcome("ok", call.result)
        if call.effect and may_have_happened(call):
            self._lost = True
        return Outcome("refused" if call.error_type in REFUSED else "failed")

    def _note(self, call: Call) -> Call:
        known = self.calls.get(call.id)
        if known is None or not known.settled:  # one that has ended is not counted twice
            call = with_lost_tries(call, known or call)
            self.calls[call.id] = self._session.noted[call.id] = call
        return self.calls[call.id]

    def _skip(self, step: PlannedCall, place: str, why: str, text: str) -> None:
        self._note(new_call(self._session, step, place, step.arguments).ended("skipped", why, text))

    def _left_out(self, step: PlannedCall, place: str) -> Outcome:
        self._skip(step, place, "condition", f"Its condition is false: {step.when}")
        return Outcome("left_out")

    def _unresolved(self, step: PlannedCall, place: str, error: ExpressionError) -> Outcome:
        call = new_call(self._session, step, place, step.arguments)
        self._note(call.ended("invalid", "bad_reference", str(error)))
        return Outcome("failed")
