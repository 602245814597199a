"""`${...}` inside a plan's arguments. `${'$'}{` gives the plain characters `${`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..core.calls import PlannedCall
from ..core.values import Json, JsonObject, JsonPath, dumps, leaves, map_texts
from .budget import Budget
from .expressions import ExpressionError, evaluate, names

_QUOTED = r"""'[^']*'|"[^"]*"|`[^`]*`"""
_REFERENCE = re.compile(rf"""\$\{{((?:{_QUOTED}|\{{[^{{}}]*\}}|[^{{}}'"`]){{1,600}}+)\}}""")


@dataclass(frozen=True, slots=True)
class Reference:
    """One `${expression}`, and the path of the string that holds it."""

    expression: str
    path: JsonPath
    alone: bool
    """It is the whole string, so it keeps its type."""


def references(value: Json) -> Iterator[Reference]:
    for path, leaf in leaves(value):
        for match in _REFERENCE.finditer(leaf) if isinstance(leaf, str) else ():
            yield Reference(match[1], path, match[0] == leaf)


def expressions_of(call: PlannedCall) -> list[str]:
    """Every expression of a step, its fallback's too."""
    found = (
        [] if call.literal else [r.expression for r in references([call.arguments, call.for_each])]
    )
    if call.when:
        found.append(call.when)
    return found + (expressions_of(call.fallback) if call.fallback else [])


def needs(call: PlannedCall) -> set[str]:
    """The names that a step waits for."""
    return set(call.after).union(*map(names, expressions_of(call)))


def filled(value: Json, scope: JsonObject) -> Json:
    """With each reference replaced, in one pass: what is put in is never read again."""
    budget = Budget(scope)

    def as_text(match: re.Match[str]) -> str:
        found = evaluate(match[1], scope, budget)
        if found is None:
            raise ExpressionError(f"{match[0]}: it is null")
        return found if isinstance(found, str) else dumps(found)

    def fill(text: str) -> Json:
        alone = _REFERENCE.fullmatch(text)
        return evaluate(alone[1], scope, budget) if alone else _REFERENCE.sub(as_text, text)

    return _each_text(value, fill)


def blanked(value: Json) -> Json:
    """With null for each string that holds a reference, so that the rest can be validated."""
    return _each_text(value, lambda text: None if any(references(text)) else text)


def escaped(value: Json, is_quote: Callable[[str], bool]) -> Json:
    """The value with each `${...}` that `is_quote` picks escaped, so that it stays plain text."""

    def escape(match: re.Match[str]) -> str:
        return match[0].replace("${", "${'$'}{") if is_quote(match[0]) else match[0]

    return _each_text(value, lambda text: _REFERENCE.sub(escape, text))


def as_expression(condition: str) -> str:
    """A condition may be written `a > 1`, `${a > 1}` or `${a} > 1`."""
    return _REFERENCE.sub(lambda m: m[1] if m[0] == condition else f"({m[1]})", condition)


def _each_text(value: Json, change: Callable[[str], Json]) -> Json:
    return map_texts(value, lambda text: change(text) if "${" in text else text)
