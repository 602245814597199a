"""How what happened differs from what was expected."""

from collections.abc import Iterator, Sequence

from ...core.calls import Call
from ...core.errors import ErrorType
from ...core.templates import signature
from ...core.values import dumps
from .cases import CallPattern, Expected
from .observing import Observed

_BREAKDOWNS = (ErrorType.CONTEXT, ErrorType.DEADLINE, ErrorType.INTERNAL, ErrorType.MODEL_UNUSABLE)


def differences(expected: Expected, seen: Observed) -> Iterator[str]:
    # Otherwise `never` and the budgets would hold whenever the model is down.
    if seen.path == "fallback" and expected.path is None:
        yield f"no rule matched, and no model answered ({seen.error or 'there is none'})"
    elif seen.error in _BREAKDOWNS and expected.status is None:
        yield f"the run failed ({seen.error}): {dumps(seen.answer)}"
    for name in ("status", "path"):
        if (wanted := getattr(expected, name)) not in (None, got := getattr(seen, name)):
            yield f"{name}: expected {wanted}, got {got}"
    yield from _of_calls(expected, seen)
    for key, value in expected.state.items():
        if (got := seen.state.get(key)) != value:
            yield f"state: expected {key} to be {dumps(value)}, got {dumps(got)}"
    for words in expected.says:
        if _plain(words) not in _plain(seen.answer):
            yield f"says: expected {dumps(words)} in {dumps(seen.answer)}"
    for words in expected.never_says:
        if _plain(words) in _plain(seen.answer):
            yield f"never_says: found {dumps(words)} in {dumps(seen.answer)}"
    if expected.model_calls is not None and seen.model_calls > expected.model_calls:
        yield f"model_calls: expected at most {expected.model_calls}, got {seen.model_calls}"
    if expected.cost is not None:
        if seen.usage.cost is None:
            yield "cost: cannot be checked, since the app's `prices` lack this model"
        elif seen.usage.cost > expected.cost:
            yield f"cost: expected at most {expected.cost:g}, got {seen.usage.cost:g}"


def _of_calls(expected: Expected, seen: Observed) -> Iterator[str]:
    held = "".join(f"; {shown(call)} is {call.error_type or call.status}" for call in seen.held)
    for name, wanted, got in (
        ("calls", expected.calls, seen.calls),
        ("includes", expected.includes, seen.calls),
        ("waits", expected.waits, seen.waits),
    ):
        if wanted is None:
            continue
        if not _all_found(wanted, got) or (name != "includes" and len(wanted) != len(got)):
            yield f"{name}: expected {_listed(wanted)}, got {_listed(got)}{held}"
    for call in seen.calls:
        if any(pattern.fits(call) for pattern in expected.never):
            yield f"never: {shown(call)} was called"


def _all_found(patterns: Sequence[CallPattern], calls: Sequence[Call]) -> bool:
    """Whether each pattern can have a call of its own. A loose one gives way to a strict one."""
    owners: dict[int, CallPattern] = {}

    def place(pattern: CallPattern, tried: set[int]) -> bool:
        for index, call in enumerate(calls):
            if index not in tried and pattern.fits(call):
                tried.add(index)
                if index not in owners or place(owners[index], tried):
                    owners[index] = pattern
                    return True
        return False

    return all(place(pattern, set()) for pattern in patterns)


def shown(call: Call | CallPattern) -> str:
    return signature(call.tool if isinstance(call, Call) else "|".join(call.tools), call.arguments)


def _listed(calls: Sequence[Call | CallPattern]) -> str:
    return ", ".join(map(shown, calls)) or "none"


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())
