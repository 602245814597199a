"""How a value is spelt in a path, a query, a header or a form: OpenAPI's styles."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeAlias
from urllib.parse import quote

from ...core.errors import ToolError
from ...core.values import Json, dumps, leaves

Location: TypeAlias = Literal["path", "query", "header", "cookie", "field", "body"]
"""A `field` is one member of the body; `body` is the whole of it."""

_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|", "tabDelimited": "\t"}
# What `allowReserved` lets through: all but what would end the value in that place.
_RESERVED = ":/?@!$'()*,;"
_RESERVED_IN_PATH = ":@!$&'()*+,;="


@dataclass(frozen=True, slots=True)
class Parameter:
    """Where in an HTTP request one value goes, and how it is spelt there."""

    name: str
    """As the service knows it."""
    place: Location
    style: str = "form"
    """One of OpenAPI's; `json`; or `plain`, a form's default: lists repeat, objects are JSON."""
    explode: bool = True
    file: bool = False
    media_type: str | None = None
    """Of its part in a multipart body."""
    reserved: bool = False
    """Whether reserved characters and `%XX` escapes travel as they are."""
    members: tuple["Parameter", ...] = ()
    """How the members of an exploded object are spelt."""
    nameless: bool = False
    """Whether its value alone is the query."""
    names_file: str | None = None
    """The upload whose file name this gives."""
    sent: bool = True
    """False if the service knows no such field, and it only names an upload."""


def text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value)


def escape(value: Json) -> str:
    return quote(text(value), safe="")


def check_spellable(parameter: Parameter, value: Json) -> None:
    """Plain text has no word for null. Left out, it would turn "clear this" into "keep this"."""
    if parameter.style == "json":
        return
    if value is None:
        raise ToolError(f"{parameter.name}: null cannot be sent here. Give a value, or omit it.")
    if isinstance(value, list) or (isinstance(value, dict) and parameter.style != "plain"):
        items = list(value.values()) if isinstance(value, dict) else value
        if not items and (parameter.explode or parameter.style == "deepObject"):
            raise ToolError(
                f"{parameter.name}: {dumps(value)} cannot be sent here. Give a value, or omit it."
            )
        for item in items:
            # Any other list or object is spelt as JSON, or checked when its turn comes.
            if item is None or parameter.style == "deepObject":
                check_spellable(parameter, item)


def pairs(parameter: Parameter, value: Json) -> list[tuple[str, str]]:
    """Escaped names and values, for a query, a cookie or a form."""
    check_spellable(parameter, value)
    name, style, spell = escape(parameter.name), parameter.style, _speller(parameter)
    if style == "deepObject":
        return [
            (name + escape("".join(f"[{key}]" for key in path)), spell(item))
            for path, item in leaves(value)
        ]
    if _is_one_word(value, style) or (style == "plain" and isinstance(value, dict)):
        return [(name, spell(value))]
    if not parameter.explode:
        return [(name, _joined(value, style, spell))]
    if isinstance(value, dict):
        known = {member.name: member for member in parameter.members}
        other = partial(Parameter, place="query", style="plain", reserved=parameter.reserved)
        return [p for key, item in value.items() for p in pairs(known.get(key) or other(key), item)]
    return [(name, spell(item)) for item in value]


def inline(parameter: Parameter, value: Json) -> str:
    """A value within a path, escaped; or as a header, unescaped."""
    check_spellable(parameter, value)
    spell = _speller(parameter) if parameter.place == "path" else text
    name, style = escape(parameter.name), parameter.style
    if _is_one_word(value, style):
        words = [spell(value)]
    elif not parameter.explode:
        words = [_joined(value, style, spell)]
    elif isinstance(value, dict):
        words = [f"{spell(key)}={spell(item)}" for key, item in value.items()]
        if style == "matrix":
            return "".join(f";{word}" for word in words)
    else:
        words = [spell(item) for item in value]
    if style == "matrix":
        return "".join(f";{name}={word}" for word in words)
    return "".join(f".{word}" for word in words) if style == "label" else ",".join(words)


def _speller(parameter: Parameter) -> Callable[[Json], str]:
    if not parameter.reserved:
        return escape
    safe = _RESERVED_IN_PATH if parameter.place == "path" else _RESERVED
    return lambda value: re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", quote(text(value), safe + "%"))


def _is_one_word(value: Json, style: str) -> bool:
    return style == "json" or not isinstance(value, dict | list)


def _joined(value: Json, style: str, spell: Callable[[Json], str]) -> str:
    items = [each for pair in value.items() for each in pair] if isinstance(value, dict) else value
    return (spell(_DELIMITERS[style]) if style in _DELIMITERS else ",").join(map(spell, items))
