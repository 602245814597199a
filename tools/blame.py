"""Which values a validation error is about, so that a corrected call can be told from another."""

import re
from collections.abc import Iterator, Sequence

import jsonschema_rs

from ..core.language import DEFAULT
from ..core.values import Json, JsonPath

_COMMON_WORDS = DEFAULT.fillers | DEFAULT.selection_fillers


def blamed_by_schema(error: jsonschema_rs.ValidationError) -> Iterator[JsonPath]:
    """In a union, what its options object to. A member that is missing blames no other."""
    options = list(getattr(error.kind, "context", ()))
    # That an object is no null says nothing about what is wrong with the object.
    fitting = [each for each in options if not any(_is_of_type(inner, error) for inner in each)]
    if fitting and all(fitting):
        for inner in (inner for each in fitting for inner in each):
            yield from blamed_by_schema(inner)
    elif error.schema_path[-1:] != ["required"]:
        yield tuple(error.instance_path)


def _is_of_type(inner: jsonschema_rs.ValidationError, outer: jsonschema_rs.ValidationError) -> bool:
    return inner.instance_path == outer.instance_path and inner.schema_path[-1:] == ["type"]


def blamed_by_validator(
    arguments: Json, location: Sequence[str | int], message: str
) -> tuple[JsonPath, ...]:
    """The value that the app's own validator was given, and the members of it or beside it that
    its message names, as "end is before start" does."""
    path: JsonPath = ()
    value, holders = arguments, []
    for key in location:  # Pydantic also puts the names of a union's options there
        if key in (range(len(value)) if isinstance(value, list) else _members(value)):
            holders = [(path, value)]
            path, value = (*path, key), value[key]
    words = set(re.findall(r"[\w-]+", message.lower())) - _COMMON_WORDS
    named = (
        (*at, name)
        for at, holder in (*holders, (path, value))
        for name in _members(holder)
        if name.lower() in words
    )
    return (path, *named)


def _members(value: Json) -> list[str]:
    return list(value) if isinstance(value, dict) else []
