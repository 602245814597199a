"""A plan's steps, as the model passes them to `create_plan` and as a workflow declares them."""

import re
from collections.abc import Collection
from dataclasses import replace

from ..core.calls import PlannedCall
from ..core.values import Json, JsonObject, clip, dumps
from .expressions import ExpressionError
from .references import as_expression, needs

_ID = re.compile(r"[\w-]{1,64}")
_RESERVED = ("input", "item", "true", "false", "null")
_KEYS = ("id", "tool", "arguments", "after", "when", "for_each", "fallback")
_MAX_FALLBACKS = 4

# Every request sends this, so it is brief. `read_steps` checks a plan, and takes `after` too.
SCHEMA: JsonObject = {
    "type": "object",
    "properties": {
        "steps": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {
                    "id": {"type": "string"},
                    "tool": {"type": "string"},
                    "arguments": {"type": "object"},
                    "when": {"type": "string"},
                    "for_each": {"type": "string"},
                    "fallback": {"type": "object"},
                },
            },
        }
    },
    "required": ["steps"],
}


class PlanError(ValueError):
    """A plan is malformed or unsound."""


def id_of(step: Json, number: int) -> str:
    """Of a step as it was written. `number` counts from 1."""
    return str(step.get("id", f"step_{number}") if isinstance(step, dict) else number)


def read_steps(steps: Json, known: Collection[str], limit: int) -> tuple[PlannedCall, ...]:
    """The steps, each after those that it needs. `known` names have values already."""
    if not isinstance(steps, list | tuple) or not steps:
        raise PlanError("steps must be a list of at least one step")
    if len(steps) > limit:
        raise PlanError(f"the plan has {len(steps)} steps, and the limit is {limit}")
    calls: dict[str, PlannedCall] = {}
    for number, step in enumerate(steps, 1):
        name = id_of(step, number)
        if not _ID.fullmatch(name) or name in _RESERVED:
            raise PlanError(f"{clip(name, 80)!r} cannot be a step's id: use a plain word")
        if name in calls:
            raise PlanError(f"two steps have the id {name!r}")
        try:
            calls[name] = replace(_read_step(step, _KEYS, _MAX_FALLBACKS), id=name)
            needs(calls[name])
        except (PlanError, ExpressionError) as error:
            raise PlanError(f"step {name!r}: {error}") from None
    return _ordered(calls, known)


def _read_step(step: Json, keys: Collection[str], fallbacks: int) -> PlannedCall:
    if not isinstance(step, dict) or not isinstance(step.get("tool"), str):
        raise PlanError(f'expected {{"tool": ..., "arguments": ...}}, got {clip(dumps(step), 80)}')
    # Models fill in optional keys with empty values.
    given = {key: value for key, value in step.items() if value not in (None, "", {})}
    if unknown := [key for key in given if key not in keys]:
        raise PlanError(f"unknown key {unknown[0]!r} (expected: {', '.join(keys)})")
    for key, kinds, wanted in (
        ("arguments", dict, "an object"),
        ("after", str | list | tuple, "a list of step ids"),
        ("when", str | bool, "an expression"),
        ("for_each", str | list, "a reference to a list"),
    ):
        if key in given and not isinstance(given[key], kinds):
            raise PlanError(f"{key} must be {wanted}, got {clip(dumps(given[key]), 80)}")
    after, when, items = given.get("after", ()), given.get("when"), given.get("for_each")
    fallback = None
    if "fallback" in given:
        if not fallbacks:
            raise PlanError(f"there are more than {_MAX_FALLBACKS} fallbacks in a row")
        fallback = _read_step(
            given["fallback"], ("id", "tool", "arguments", "fallback"), fallbacks - 1
        )
    return PlannedCall(
        step["tool"],
        given.get("arguments", {}),
        after=(after,) if isinstance(after, str) else tuple(map(str, after)),
        when=dumps(when) if isinstance(when, bool) else when and as_expression(when.strip()),
        for_each=f"${{{items}}}" if isinstance(items, str) and "${" not in items else items,
        fallback=fallback,
        literal=False,
    )


def _ordered(calls: dict[str, PlannedCall], known: Collection[str]) -> tuple[PlannedCall, ...]:
    """The steps in their written order, except that each comes after the steps that it needs."""
    ordered: dict[str, PlannedCall] = {}

    def place(call: PlannedCall, trail: list[str]) -> None:
        if call.id in trail:
            raise PlanError(f"these steps wait for each other: {' -> '.join([*trail, call.id])}")
        if call.id in ordered:
            return
        wanted = needs(call) - ({"item"} if call.for_each is not None else set())
        if missing := sorted(wanted - calls.keys() - set(known)):
            steps = ", ".join([*calls, *known])
            raise PlanError(
                f"step {call.id!r} refers to {missing[0]!r}, but there are only: {steps}"
            )
        for name in [name for name in calls if name in wanted]:
            place(calls[name], [*trail, call.id])
        ordered[call.id] = call

    for call in calls.values():
        place(call, [])
    return tuple(ordered.values())
