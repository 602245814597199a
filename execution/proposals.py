"""Turning what the model asked for into one plan."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ..core.calls import Call, Plan, PlannedCall
from ..core.messages import Proposal
from ..core.places import Place
from ..core.steps import State
from ..core.values import Json, JsonObject, dumps
from ..llm.parsing.arguments import Unreadable, read_nested
from ..plans.format import PlanError, read_steps
from ..plans.references import escaped
from ..runtime.session import Session
from ..tools.catalog import PLAN_TOOL
from .outcomes import has_result


def plan_of(state: State, session: Session, proposals: Sequence[Proposal]) -> Plan:
    calls: list[PlannedCall] = []
    for number, proposal in enumerate(proposals, 1):
        single = PlannedCall(
            proposal.tool,
            proposal.arguments,
            str(Place.alone(number)),
            proposal=proposal.id,
            problem=proposal.problem,
            repairs=proposal.repairs,
        )
        if proposal.tool != PLAN_TOOL or proposal.problem or not session.app.plans:
            calls.append(single)
            continue
        try:
            calls += _steps(state, session, proposal, [call.id for call in calls])
        except PlanError as error:
            calls.append(replace(single, problem=str(error)))
    return Plan(tuple(calls))


def earlier_results(calls: Iterable[Call]) -> JsonObject:
    """By step id, what earlier plans of this run gave. A new plan can refer to them."""
    results: JsonObject = {}
    rounds: dict[str, int] = {}
    for call in calls:
        name = call.at.step
        if call.at.parent or call.at.is_alone:
            continue
        if rounds.setdefault(name, call.round) != call.round:  # a later plan used the id again
            rounds[name] = call.round
            results.pop(name, None)
        if has_result(call):
            is_item = call.at.index is not None
            results[name] = [*results.get(name, ()), call.result] if is_item else call.result
    return results


def _decoded(value: Json) -> Json:
    """Some models encode a nested list or object as a text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(Unreadable):
            return read_nested(value)
    return value


def _steps(
    state: State, session: Session, proposal: Proposal, taken: list[str]
) -> Iterator[PlannedCall]:
    app = session.app

    def is_quote(reference: str) -> bool:
        said = [
            session.run.text,
            *(m.content for m in state.recall.history if m.role != "assistant"),
        ]
        results = (dumps(call.result) for call in state.calls)
        quoted = dumps(reference)[1:-1]
        return any(reference in text for text in said) or any(quoted in text for text in results)

    def catalog_names(call: PlannedCall) -> PlannedCall:
        fallback = call.fallback and catalog_names(call.fallback)
        return replace(call, tool=app.definitions.tool_name(call.tool), fallback=fallback)

    if unknown := proposal.arguments.keys() - {"steps"}:
        raise PlanError(f"unknown argument {min(unknown)!r} (expected: steps)")
    steps = _decoded(proposal.arguments.get("steps"))
    if isinstance(steps, list):
        steps = [
            {**s, "arguments": _decoded(s.get("arguments"))} if isinstance(s, dict) else s
            for s in steps
        ]
    steps = escaped(steps, is_quote)
    calls = read_steps(steps, earlier_results(state.calls), app.limits.max_plan_steps)
    if clash := [call.id for call in calls if call.id in taken]:
        raise PlanError(f"two steps have the id {clash[0]!r}")
    return (
        replace(catalog_names(c), proposal=proposal.id, repairs=proposal.repairs) for c in calls
    )
