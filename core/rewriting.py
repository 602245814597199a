"""Copies of a record with some of its texts replaced, wherever they stand."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeAlias, TypeVar, cast

from .decimals import DecimalText
from .steps import Step

T = TypeVar("T")
Change: TypeAlias = Callable[[Any], Any]


def rewritten(
    value: T, change: Change, special: Callable[[Any, str], Change | None] | None = None
) -> T:
    """`change` gets each text, and each key and number of JSON data.

    `special` gets a dataclass and a field's name, and may give another change for the whole field.
    """

    def member(holder: Any, name: str, held: Any) -> Any:
        if special and (other := special(holder, name)):
            return other(held)
        return held if isinstance(held, int | float) else visit(held)

    def visit(held: Any) -> Any:
        if isinstance(held, DecimalText) and change(held) == held:
            return held
        if isinstance(held, str) or type(held) in (int, float):
            return change(held)
        if isinstance(held, Mapping):
            return {change(key): visit(item) for key, item in held.items()}
        if isinstance(held, list | tuple):
            return type(held)(map(visit, held))
        if not is_dataclass(held) or isinstance(held, type):
            return held
        own = {f.name: getattr(held, f.name) for f in fields(held)}
        update = own.pop("update") if isinstance(held, Step) else None
        own = {name: member(held, name, item) for name, item in own.items()}
        if update is not None:
            own["update"] = {name: member(held, name, item) for name, item in update.items()}
        return type(held)(**own)

    return cast(T, visit(value))
