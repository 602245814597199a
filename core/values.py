"""JSON values: their canonical text, digests and sizes."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

import orjson

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]
JsonPath: TypeAlias = tuple[str | int, ...]
"""Where in a value: its keys and indexes."""

CUT = "… [truncated: "
_CUT_END = re.compile(rf"{re.escape(CUT)}(\d{{1,18}}) more characters\]$")


def dumps(value: Json, *, sort: bool = False) -> str:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort else None).decode()
    except TypeError:  # orjson takes no integer over 64 bits and no lone surrogate
        return json.dumps(value, sort_keys=sort, separators=(",", ":"))


def digest(*parts: Json, size: int = 12) -> str:
    """`size` hex digits that depend on the values, but not on the order of their keys."""
    return hashlib.blake2b(dumps(parts, sort=True).encode(), digest_size=size // 2).hexdigest()


def estimate_tokens(text: str) -> int:
    """Four ASCII characters, or one Chinese character, to a token. No tokenizer fits all models."""
    wide = (len(text.encode(errors="replace")) - len(text)) // 2
    return (len(text) - wide) // 4 + wide + 1


def clip(text: str, limit: int, marker: Literal["count", "total", "dots"] = "count") -> str:
    """The first `limit` characters, and a marker if there were more.

    The marker gives the `count` of those left out, their `total` with those of an earlier cut,
    or just `dots`.
    """
    if len(text) <= limit:
        return text
    if marker == "dots":
        return f"{text[:limit]}…"
    earlier = _CUT_END.search(text, limit) if marker == "total" else None
    whole = earlier.start() + int(earlier[1]) if earlier else len(text)
    return f"{text[:limit]}{CUT}{whole - limit} more characters]"


def values_at(value: Json, path: Sequence[str] = ()) -> Iterator[str]:
    """Every text and number at or under a path of keys. Lists are entered.

    A key with a dot in it, such as `access.token`, also stands for its parts in a row.
    """
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif isinstance(value, dict) and path:
        for parts in range(1, len(path) + 1):
            yield from values_at(value.get(".".join(path[:parts])), path[parts:])
    elif isinstance(value, dict):
        for item in value.values():
            yield from values_at(item)
    elif not path and value not in (None, "") and not isinstance(value, bool):
        yield str(value)


def leaves(value: Json, path: JsonPath = ()) -> Iterator[tuple[JsonPath, Json]]:
    """Each value within that is no object or list, with its path."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def map_leaves(value: Json, change: Callable[[Json], Json]) -> Json:
    """A copy in which `change` has replaced each value that is no object or list."""
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(item, change) for item in value]
    return change(value)


def map_texts(value: Json, change: Callable[[str], Json]) -> Json:
    """As `map_leaves`, for the texts alone."""
    return map_leaves(value, lambda leaf: change(leaf) if isinstance(leaf, str) else leaf)


def as_whole(value: Json) -> Json:
    """12 for 12.0. Any other value stays as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
