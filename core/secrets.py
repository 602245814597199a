"""Finding credentials and secret values, and keeping credentials out of the record."""

import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from .caller import Caller, Context
from .masking import MASK
from .redactor import UNMISTAKABLE, Redactor
from .secret_names import is_surely_secret, may_be_secret
from .values import Json

_CREDENTIAL = re.compile(r"(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,200}(?=@)")
_SHORTEST = 6  # a shorter credential is hardly one, and would match ordinary words


def credentials_in(
    holder: Any,
    *,
    every_text: bool = False,
    depth: int = 4,
    named: Callable[[str], bool] = may_be_secret,
) -> Iterator[str]:
    """The texts in an object that are credentials by name or type; with `every_text`, all texts."""
    if hasattr(type(holder), "get_secret_value"):
        holder, every_text = holder.get_secret_value(), True
    if isinstance(holder, str):
        if every_text and len(holder) >= _SHORTEST:
            yield holder
    elif depth:
        for name, value in _members(holder)[:1000]:
            secret = every_text or named(str(name))
            yield from credentials_in(value, every_text=secret, depth=depth - 1, named=named)


def _members(holder: Any) -> list[tuple[Any, Any]]:
    if isinstance(holder, Mapping):
        return list(holder.items())
    if isinstance(holder, list | tuple):
        return list(zip(getattr(holder, "_fields", range(200)), holder, strict=False))
    if dataclasses.is_dataclass(holder):
        return [(f.name, getattr(holder, f.name, None)) for f in dataclasses.fields(holder)]
    return list(getattr(holder, "__dict__", {}).items())


def scrub(text: str, credentials: Collection[str]) -> str:
    """An error's text without these credentials, bearer tokens or URLs' passwords."""
    return _CREDENTIAL.sub(MASK, Redactor(credentials).redact(text, inside_words=True))


def without_echoes(result: Json, context: Context) -> Json:
    """A result without the credentials that its tool was given."""
    if context.app is None and not context.caller.attributes:
        return result
    found = credentials_in(
        (context.app, context.caller.attributes), depth=5, named=is_surely_secret
    )
    return Redactor(each for each in found if len(each) >= UNMISTAKABLE).redact(result)


def storable(caller: Caller) -> Caller:
    """The caller without those attributes that are credentials or are not plain data."""
    if not caller.attributes:
        return caller
    kept = {name: value for name, value in caller.attributes.items() if _is_plain(name, value)}
    return dataclasses.replace(caller, attributes=kept)


def _is_plain(name: object, value: object) -> bool:
    if not isinstance(name, str) or may_be_secret(name):
        return False
    if isinstance(value, dict):
        return all(_is_plain(key, item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(_is_plain("", item) for item in value)
    if isinstance(value, str):
        return not _CREDENTIAL.search(value)
    return isinstance(value, int | float | None)


def values_at(value: Json, path: list[str]) -> Iterator[str]:
    """Every text and number at or under a path of keys. Lists are entered."""
    if isinstance(value, list):
        for item in value:
            yield from values_at(item, path)
    elif isinstance(value, dict):
        for item in [value.get(path[0])] if path else value.values():
            yield from values_at(item, path[1:])
    elif not path and value not in (None, "") and not isinstance(value, bool):
        yield str(value)
