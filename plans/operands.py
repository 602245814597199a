"""Comparing and adding up values by what they mean. In JSON, decimals and times are text too."""

import math
import re
from contextlib import suppress
from datetime import datetime, time, timedelta
from decimal import MAX_PREC, Context, Decimal, localcontext
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from ..core.decimals import DecimalText, is_numeral
from ..core.values import Json, map_leaves

_NUMBER, _TEXT = "a number", "text"
_KINDS = {dict: "an object", list: "a list", str: _TEXT, bool: "a boolean", type(None): "null"}
_MAX_DIGITS = 400
_LOOKS_LIKE_NUMBER = re.compile(
    r"[-+\s$€£¥]*+\.?\d[\d.,_\s]*+(?:[eE][-+]?\d++|[%$€£¥元]|(?<=\s)[A-Z]{3})?"
)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d[Tt ])?(\d\d?):\d\d[-+:.\dZz]{0,25}")
_DURATION = re.compile(r"-?PT?\d[\d.YMWDTHS]{0,40}")
_read_duration = SchemaValidator(core_schema.timedelta_schema()).validate_python


def kind_of(value: Json) -> str:
    if type(value) in (int, float, DecimalText):
        return _NUMBER
    return _KINDS.get(type(value), "an expression")


def exact(number: Json) -> Decimal:
    """A float is taken as it is written, so 0.1 equals `Decimal("0.10")`."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def equal(left: Json, right: Json) -> bool:
    both = [left, right]
    if DecimalText in map(type, both) and all(map(is_numeral, both)):  # `total == '90.00'`
        return exact(left) == exact(right)
    if kind_of(left) != kind_of(right) and None not in both:
        raise ValueError(f"{kind_of(left)} cannot be compared with {kind_of(right)}")
    if type(left) is type(right) is str and _moment(left) and _moment(right):
        left, right = sort_keys(both)
        return bool(left == right)
    return bool(canonical(left) == canonical(right))


def canonical(value: Json) -> Any:
    """The value in a form for `==`: numbers are exact, times are parsed, and true is not 1."""
    return map_leaves(value, _canonical)


def _canonical(value: Json) -> Any:
    if kind_of(value) == _NUMBER:
        return exact(value)
    if isinstance(value, bool):
        return (value,)  # to Python, true is 1
    return (_moment(value) or value) if isinstance(value, str) else value


def sort_keys(values: list[Json]) -> list[Any]:
    """What to order these values by. Raises `ValueError` if their order would be a guess."""
    kinds = list(dict.fromkeys(map(kind_of, values)))
    if kinds == [_NUMBER]:
        return list(map(exact, values)) if DecimalText in map(type, values) else values
    if kinds and kinds != [_TEXT]:
        raise ValueError(f"{kinds[0]} cannot be compared with {kinds[:2][-1]}")
    if sum(bool(_LOOKS_LIKE_NUMBER.fullmatch(text)) for text in values) > 1:
        raise ValueError("texts that look like numbers have no order: use to_number() on each")
    times = [_moment(text) or _duration(text) for text in values]
    if len(times) - times.count(None) < 2:
        return values
    if len({(type(each), getattr(each, "tzinfo", None) is None) for each in times}) > 1:
        raise ValueError("times can be compared only if they have one form, and all or none a zone")
    return times


def _moment(text: str) -> datetime | time | None:
    if found := _MOMENT.fullmatch(text):
        with suppress(ValueError):
            if found[1]:
                return datetime.fromisoformat(text.upper())
            return time.fromisoformat("0" * (2 - len(found[2])) + text.upper())
    return None


def _duration(text: str) -> timedelta | None:
    if _DURATION.fullmatch(text):
        with suppress(ValueError):
            duration: timedelta = _read_duration(text)
            return duration
    return None


def to_number(value: Json) -> Json:
    """A JSON number, or a decimal where a float would lose digits. `None` if it is no number."""
    if not isinstance(value, str):
        return value if kind_of(value) == _NUMBER else None
    if not is_numeral(text := value.strip()):
        return None
    if text.lstrip("+-").isdecimal():
        return int(text)
    return float(text) if exact(float(text)) == exact(text) else DecimalText(text)


def calculate(function: str, numbers: list[Json]) -> Json:
    """`sum` or `avg` of the numbers, or `abs`, `ceil` or `floor` of one. Decimals stay exact."""
    if others := set(map(kind_of, numbers)) - {_NUMBER}:
        raise ValueError(f"{function}() cannot take {min(others)}")
    if DecimalText in map(type, numbers):
        numbers = list(map(exact, numbers))
        if any(abs(number.adjusted()) > _MAX_DIGITS for number in numbers):
            raise ValueError(f"a number has more than {_MAX_DIGITS} digits")
    with localcontext(Context(prec=MAX_PREC)) as context:  # not the app's, which may round
        found: Json = sum(numbers)
        if function == "avg":
            context.prec = 28 + len(str(found))
            found = found / len(numbers) if numbers else None
        elif function != "sum":
            found = abs(found) if function == "abs" else getattr(math, function)(found)
    return DecimalText(f"{found:f}") if isinstance(found, Decimal) else found
