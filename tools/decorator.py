"""`@tool`."""

from collections.abc import Callable
from typing import Any, Unpack, overload

from ..core.errors import ConfigError
from .options import FunctionOptions
from .signature import describe
from .tool import Tool


@overload
def tool(function: Callable[..., Any], /, **options: Unpack[FunctionOptions]) -> Tool: ...
@overload
def tool(**options: Unpack[FunctionOptions]) -> Callable[[Callable[..., Any]], Tool]: ...


def tool(
    function: Callable[..., Any] | None = None, /, **options: Unpack[FunctionOptions]
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a `Tool` from a function's name, docstring and types.

    Args:
        function: Sync or async. A parameter of the type `Context` is filled in, and hidden from
            the model.
        **options: Any option of `Tool`. They win over what the function says of itself.
    """
    if function is None:
        return lambda function: tool(function, **options)
    if not callable(function):
        raise ConfigError(f"@tool takes its options by name, as in @tool(name={function!r}).")
    return Tool(handler=function, **{**describe(function, options.get("name")), **options})
