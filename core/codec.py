"""Runs, steps, turns and records as JSON, and back. A field that has its default is left out."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .calls import Call
from .decimals import decimals_in
from .values import Json, JsonObject

if TYPE_CHECKING:
    from pydantic import TypeAdapter

T = TypeVar("T")


def encode(value: object) -> bytes:
    """JSON in UTF-8, of a dataclass or of JSON values that hold some."""
    # The only characters that UTF-8 refuses are lone surrogates, whose escapes are JSON's too.
    return _encoder.encode(value).encode(errors="backslashreplace")


def decode(kind: type[T], data: bytes | str) -> T:
    """Raises `ValueError` if `data` is no JSON, or no `kind`."""
    return from_json(kind, json.loads(data))


def to_json(value: object) -> Json:
    """As `encode`, but as dicts and lists that share nothing with `value`."""
    return json.loads(encode(value))


def from_json(kind: type[T], value: Json) -> T:
    read: T = _adapter(cast(type, kind)).validate_python(value)
    return read


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


@cache
def _defaults(kind: type) -> list[tuple[str, object]]:
    return [
        (f.name, f.default if f.default_factory is MISSING else f.default_factory())
        for f in fields(kind)
    ]


def _plain(value: object) -> JsonObject:
    kind: type = type(value)
    if is_dataclass(value):
        plain = {
            name: held
            for name, default in _defaults(kind)
            if (held := getattr(value, name)) != default
        }
        if isinstance(value, Call) and (decimals := list(decimals_in(value.result))):
            plain["decimals"] = decimals
        return plain
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a {kind.__name__} is no JSON value")


# Not orjson: it refuses lone surrogates, and loses infinities and integers over 64 bits.
_encoder = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_plain)
