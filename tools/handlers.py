"""Which functions are tools' handlers, so that an error can be traced to its own tool."""

import inspect
import traceback
from collections.abc import Callable
from functools import partial
from types import CodeType
from typing import Any
from weakref import WeakSet

_known: WeakSet[CodeType] = WeakSet()


def note_handler(handler: Callable[..., Any]) -> None:
    if code := _code_of(handler):
        _known.add(code)


def is_from_another_tool(error: BaseException, handler: Callable[..., Any]) -> bool:
    """Whether `handler` called another tool's function, and let its error through."""
    passed = (frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__))
    return any(code in _known and code != _code_of(handler) for code in passed)


def _code_of(handler: Callable[..., Any]) -> CodeType | None:
    while isinstance(handler := inspect.unwrap(handler), partial):
        handler = handler.func
    function = handler if inspect.isroutine(handler) else type(handler).__call__
    return getattr(function, "__code__", None)
