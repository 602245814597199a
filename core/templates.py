"""Reply templates, and the plain rendering of a result that has none."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime, time
from decimal import Decimal
from functools import lru_cache
from string import Formatter

from .errors import ConfigError
from .spec import Text
from .values import Json, JsonObject, dumps

_FIELD_PARTS = re.compile(r"""[^.\[\]'"]+""")


def in_language(text: Text, language: str) -> str:
    if isinstance(text, str):
        return text
    return text.get(language) or text.get("en") or next(iter(text.values()))


@lru_cache(maxsize=4096)
def _parse(template: str) -> list[tuple[str, list[str] | None, str]]:
    return [
        (literal, None if name is None else _FIELD_PARTS.findall(name), spec or "")
        for literal, name, spec, _ in Formatter().parse(template)
    ]


def check_template(text: Text, names: Collection[str] | None) -> None:
    """Raise `ConfigError` unless every field is `result` or one of `names` (any, if `None`)."""
    templates = list(text.values()) if isinstance(text, Mapping) else [text]
    if not templates or not all(isinstance(template, str) for template in templates):
        raise ConfigError("a reply is a text, or a text per language.")
    for template in templates:
        try:
            fields = [path for _, path, _ in _parse(template) if path is not None]
        except ValueError as error:
            raise ConfigError(f"the reply {template!r} is malformed: {error}.") from None
        for path in fields:
            if not path or (names is not None and path[0] != "result" and path[0] not in names):
                known = ", ".join(["result", *sorted(names or ())])
                raise ConfigError(
                    f"the reply {template!r} uses {{{'.'.join(path)}}}; it can use: {known}."
                )


def has_fields(text: Text) -> bool:
    templates = [text] if isinstance(text, str) else text.values()
    return any(path is not None for each in templates for _, path, _ in _parse(each))


def fill(template: str, values: JsonObject) -> str | None:
    """The template with its fields filled in, or `None` if a value is missing.

    A field reads keys and indexes only, never attributes, and its value is never read again.
    """
    pieces = []
    try:
        for literal, path, spec in _parse(template):
            pieces.append(literal)
            if path is not None:
                value: Json = values
                for key in path:
                    value = value[int(key)] if isinstance(value, list) else value[key]
                pieces.append(_formatted(value, spec) if spec else plainly(value))
    except (LookupError, TypeError, ValueError, ArithmeticError):
        return None
    return "".join(pieces)


def _formatted(value: Json, spec: str) -> str:
    """In JSON a `Decimal`, a date and a time are text, but a format is written for the original."""
    try:
        return format(value, spec)
    except ValueError:
        if not isinstance(value, str):
            raise
    if "%" not in spec[:-1]:
        return format(Decimal(value), spec)
    return format((time if value[2:3] == ":" else datetime).fromisoformat(value), spec)


def count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"


def signature(tool: str, arguments: JsonObject) -> str:
    return f"{tool}({', '.join(f'{name}={dumps(value)}' for name, value in arguments.items())})"


def plainly(value: Json) -> str:
    """A value for a person to read: a line for each field or record."""
    if isinstance(value, dict) and value:
        return "\n".join(f"{key}: {inline(item)}" for key, item in value.items())
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "\n".join(f"- {inline(item)}" for item in value)
    return inline(value)


def inline(value: Json, nested: bool = False) -> str:
    if not isinstance(value, dict | list):
        return "-" if value is None else str(value).lower() if type(value) is bool else str(value)
    if isinstance(value, dict):
        text = ", ".join([f"{key}: {inline(item, True)}" for key, item in value.items()])
    else:
        text = ", ".join([inline(item, True) for item in value])
    return "-" if not value else f"({text})" if nested else text
