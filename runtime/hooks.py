"""Users' own checks on input, calls and results."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..core.errors import ConfigError
from ..core.tasks import in_own_task

Check: TypeAlias = Callable[..., Any]


@dataclass(frozen=True, slots=True)
class Checks:
    """Each returns `None` to pass, or a value to use instead, or raises `Refusal`."""

    input: Sequence[Check] = ()
    """`(text, caller)` gives the text."""
    call: Sequence[Check] = ()
    """`(call, caller)` gives the arguments."""
    result: Sequence[Check] = ()
    """`(call, caller)` gives the result."""
    answer: Sequence[Check] = ()
    """`(answer, caller)` gives the answer."""


def listed(checks: Check | Sequence[Check] | None, option: str) -> tuple[Check, ...]:
    found = tuple(checks) if isinstance(checks, list | tuple) else (checks,) if checks else ()
    if not all(map(callable, found)):
        raise ConfigError(f"{option} takes a function or a list of functions, not {checks!r}.")
    return found


async def call_hook(function: Callable[..., Any], *arguments: object) -> Any:
    """Call a user's function, sync or async."""
    value = function(*arguments)
    return await in_own_task(lambda: value) if inspect.isawaitable(value) else value
