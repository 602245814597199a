"""Dates and times of day. One that can be read in two ways, such as 03/04/2026, is not read."""

import re
from collections.abc import Mapping
from datetime import date, time, timedelta
from functools import lru_cache

from ...core.language import Language, any_of
from .numbers import in_digits

_LONGEST = 80
_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)", re.ASCII)
_EITHER_ORDER = re.compile(r"(?P<one>\d\d?)([-/.])(?P<other>\d\d?)\2(?P<year>\d{4})", re.ASCII)
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)(?=.)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)? ?(?P<part>\D+)?", re.ASCII
)
_DAYS_AHEAD = 183
"""A date with no year is the next such day, if that is nearer than the last one."""
_NOON = 12 * 60

Parts = Mapping[str, str]
"""The groups of a language's regex that matched. docs/languages.md lists them."""


def read_date(
    text: str, today: date | None, language: Language, *, ahead: bool = True
) -> str | None:
    """`ahead` says that a day to come is meant, so "Friday" and "March 5th" have one reading."""
    parts = date_parts(text, language)
    try:
        found = parts and _date(parts, today or date.today(), language, ahead)
    except (ValueError, OverflowError):  # there is no such day
        return None
    return found.isoformat() if found else None


def date_parts(text: str, language: Language) -> Parts | None:
    """What the text says of a day, if it has the form of a date."""
    if len(text) > _LONGEST:
        return None
    text = " ".join(text.lower().split())
    if text in language.relative_days:
        return {"days": str(language.relative_days[text])}
    text = in_digits(text, language, ordinals=True)
    for form in (_YEAR_FIRST, *language.dates, _EITHER_ORDER):
        if parts := _parts(form, text):
            month, weekday = parts.get("month", "1"), parts.get("weekday")
            is_month = month.isdecimal() or month in language.months
            if is_month and (weekday is None or weekday in language.weekdays):
                return parts
    return None


def _parts(form: re.Pattern[str], text: str) -> Parts:
    found = form.fullmatch(text)
    return {name: said for name, said in found.groupdict().items() if said} if found else {}


def _date(parts: Parts, today: date, language: Language, ahead: bool) -> date | None:
    if "days" in parts or "weeks" in parts:
        return today + timedelta(int(parts.get("days", 0)), weeks=int(parts.get("weeks", 0)))
    if "one" in parts:
        month, day = sorted((int(parts["one"]), int(parts["other"])))
        return date(int(parts["year"]), month, day) if day > 12 or day == month else None
    weekday = language.weekdays.get(parts.get("weekday", ""))
    if "day" not in parts:
        return _weekday(weekday, parts, today, ahead) if weekday else None
    found = _day(parts, today, language, ahead)
    return found if found and weekday in (None, found.isoweekday()) else None


def _day(parts: Parts, today: date, language: Language, ahead: bool) -> date | None:
    day = int(parts["day"])
    next_month = (today.replace(day=1) + timedelta(31)).replace(day=1)
    if "this_month" in parts or "next_month" in parts:
        return (today if "this_month" in parts else next_month).replace(day=day)
    if "month" in parts:
        month = language.months.get(parts["month"]) or int(parts["month"])
        if "year" in parts:
            return date(int(parts["year"]), month, day)
        found = date(today.year + ((month, day) < (today.month, today.day)), month, day)
        return found if ahead and (found - today).days <= _DAYS_AHEAD else None
    found = (today if day >= today.day else next_month).replace(day=day)
    return found if ahead and (day >= today.day or (found - today).days <= 14) else None


def _weekday(weekday: int, parts: Parts, today: date, ahead: bool) -> date | None:
    distance = weekday - today.isoweekday()
    if "next_week" in parts or "this_week" in parts or "next" in parts:
        if 7 in (weekday, today.isoweekday()):  # a week starts on Sunday for some
            return None
        if "next" in parts and distance > 0:  # this week's Friday for some, next week's for others
            return None
        return today + timedelta(distance + 7 * ("this_week" not in parts))
    return today + timedelta(distance % 7) if distance and ahead else None


def read_time(text: str, language: Language) -> str | None:
    if not (parts := time_parts(text, language)):
        return None
    hour, minute, second, past, to = (
        int(parts.get(name, 0)) for name in ("hour", "minute", "second", "past", "to")
    )
    if hour > 23 or max(minute, second, past, to) > 59:
        return None
    at, part = hour * 60 + minute + past - to, parts.get("part", "")
    if part in language.half_days:
        if not 1 <= hour <= 12 or (hour == 12 and to):
            return None
        at = at % _NOON + language.half_days[part] * 60
    elif part:
        first, last = language.day_parts[part]
        readings = (at % _NOON, at % _NOON + _NOON) if hour <= 12 else (at,)
        at = next((each for each in readings if first <= each // 60 <= last), -1)
    elif 1 <= hour <= 12 and parts["hour"][0] != "0":  # 7:30 may be in the evening
        return None
    return time(*divmod(at, 60), second).isoformat() if 0 <= at < 2 * _NOON else None


def time_parts(text: str, language: Language) -> Parts | None:
    """What the text says of a time of day, if it has the form of one."""
    if len(text) > _LONGEST:
        return None
    text = " ".join(text.lower().split())
    text = _time_words(language).sub(lambda found: language.time_words[found[0]], text)
    text = in_digits(text, language)
    for form in (_CLOCK, *language.times):
        parts = _parts(form, text)
        part = parts.get("part")
        is_known = part in language.half_days or part in language.day_parts
        if "hour" in parts and (is_known or not (part or text.isdecimal())):
            return parts
    return None


@lru_cache(maxsize=64)
def _time_words(language: Language) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z]){any_of(language.time_words)}(?![a-z])")
