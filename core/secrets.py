"""Finding credentials and secret values, and keeping credentials out of the record."""

import dataclasses
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from .caller import Caller, Context
from .masking import MASK, masked
from .values import Json, dumps

_SECRET_NAME = re.compile(
    r"token|secret|passw|credential|authorization|cookie|bearer|jwt"
    r"|(api|[\W_]|^|(?-i:(?<=[a-z])(?=[A-Z])))(key|auth|dsn)s?$"
    r"|^(?!(?-i:PWD|OLDPWD)$).*pwd",  # those two are the shell's folders
    re.IGNORECASE,
)
_SURE_NAME = re.compile(r"(token|secret|password|api[\W_]?key|authorization)$", re.IGNORECASE)
_SURE_LENGTH = 8
_CREDENTIAL = re.compile(r"(?<=Bearer )[\w.~+/=-]{8,}|(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,200}(?=@)")
_SHORTEST = 6  # a shorter credential is hardly one, and would match ordinary words


def credentials_in(
    holder: Any, *, every_text: bool = False, depth: int = 4, names: re.Pattern[str] = _SECRET_NAME
) -> Iterator[str]:
    """The texts inside an object that look like credentials by their name or type, or all."""
    if hasattr(type(holder), "get_secret_value"):
        holder, every_text = holder.get_secret_value(), True
    if isinstance(holder, str):
        if every_text and len(holder) >= _SHORTEST:
            yield holder
    elif depth:
        for name, value in _members(holder)[:1000]:
            secret = every_text or bool(names.search(str(name)))
            yield from credentials_in(value, every_text=secret, depth=depth - 1, names=names)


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
    for credential in sorted(credentials, key=len, reverse=True):
        for form in (
            credential,
            repr(credential)[1:-1],
            quote(credential, safe="", errors="replace"),
        ):
            text = text.replace(form, MASK)
    return _CREDENTIAL.sub(MASK, text)


def without_echoes(result: Json, context: Context) -> Json:
    """A result without the credentials that its tool was given.

    Only what is surely one counts here, since a wrong guess would spoil real data.
    """
    found = [
        credential
        for holder in (context.app, context.caller.attributes)
        if holder is not None
        for credential in credentials_in(holder, names=_SURE_NAME)
        if len(credential) >= _SURE_LENGTH
    ]
    text = dumps(result) if found else ""
    return masked(result, [each for each in found if dumps(each)[1:-1] in text])


def storable(caller: Caller) -> Caller:
    """The caller without those attributes that are credentials or are not plain data."""
    if not caller.attributes:
        return caller
    kept = {name: value for name, value in caller.attributes.items() if _is_plain(name, value)}
    return dataclasses.replace(caller, attributes=kept)


def _is_plain(name: object, value: object) -> bool:
    if not isinstance(name, str) or _SECRET_NAME.search(name):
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
