"""What of a step counts when two runs are compared: its decisions, and not its timing or scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...core.calls import Call, PlannedCall
from ...core.steps import Next, Node, Step
from ...core.values import JsonObject
from ...llm.prompts import paragraphs_from_app

_AS_THEY_ARE = (
    "path",
    "status",
    "error",
    "answer",
    "menu",
    "offered",
    "asked",
    "closing",
    "output",
)
_TOOLRAILS = ("request", "tools", "offered", "to_model")


@dataclass(frozen=True, slots=True)
class StepView:
    """A step as a replay compares it: its decisions, without its timing or scores."""

    index: int
    """Its position in its run."""
    node: Node
    """The node of the graph."""
    next: Next
    """Where the run went on."""
    reason: str
    """Why. It is not compared."""
    facts: JsonObject
    """All that is compared."""


def views_of(steps: Sequence[Step]) -> Iterator[StepView]:
    """What `execute` recorded on its way is part of the step that ends its visit."""
    calls: dict[str, Call] = {}
    for step in steps:
        calls.update((call.id, call) for call in step.update.get("calls", ()))
        if step.kind != "progress":
            facts = _facts(step, sorted(calls.values(), key=lambda call: call.place))
            yield StepView(step.index, step.node, step.next, step.reason, facts)
            calls = {}


def facts_from_app(view: StepView, step: Step) -> JsonObject:
    """The facts that stay the same when only toolrail's own part in a request changes."""
    facts = {name: fact for name, fact in view.facts.items() if name not in _TOOLRAILS}
    if request := view.facts.get("request"):
        facts["instructions"] = paragraphs_from_app(request[0]["content"])
        facts["catalog"] = step.versions.get("tools")
    return facts


def _facts(step: Step, calls: Sequence[Call]) -> JsonObject:
    update: Mapping[str, object] = step.update
    facts: JsonObject = {"node": step.node, "next": step.next}
    if hit := step.update.get("hit"):
        facts["rule"] = hit.rule
    if step.exchange:
        facts["request"] = list(step.exchange.messages)
        facts["tools"] = list(step.exchange.tools)
    if plan := step.update.get("plan"):
        facts["plan"] = [_planned(call) for call in plan.calls]
    if calls:
        facts["calls"] = [_call(call) for call in calls]
    if told := [m.content for m in step.update.get("messages", ()) if m.role == "tool"]:
        facts["to_model"] = told
    for name in _AS_THEY_ARE:
        if value := update.get(name):
            facts[name] = list(value) if isinstance(value, tuple) else value
    return facts


def _planned(call: PlannedCall) -> JsonObject:
    return {"id": call.id, "tool": call.tool, "arguments": call.arguments} | _given(
        after=list(call.after),
        when=call.when,
        for_each=call.for_each,
        fallback=call.fallback and _planned(call.fallback),
        problem=call.problem,
    )


def _call(call: Call) -> JsonObject:
    return {
        "place": call.place,
        "tool": call.tool,
        "version": call.version,
        "arguments": call.arguments,
        "status": call.status,
        "result": call.result,
    } | _given(
        error_type=call.error_type,
        error=call.error,
        repairs=list(call.repairs),
        consents=[{"scope": c.scope, "approved": c.approved} for c in call.consents],
    )


def _given(**values: object) -> JsonObject:
    return {name: value for name, value in values.items() if value}
