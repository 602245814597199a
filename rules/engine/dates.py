"""Dates and times of day. One that can be read in two ways, such as 03/04/2026, is not read."""

import re
from datetime import date, time, timedelta

from ...core.language import Language

_YEAR_FIRST = re.compile(r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)", re.ASCII)
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", re.ASCII)
_TIME = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(\D+)?", re.ASCII)


def read_date(text: str, today: date | None, language: Language) -> str | None:
    text = " ".join(text.lower().split())
    if text in language.relative_days:
        return ((today or date.today()) + timedelta(language.relative_days[text])).isoformat()
    if found := _EITHER_ORDER.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        readings = {_date(year, first, second), _date(year, second, first)} - {None}
        return readings.pop() if len(readings) == 1 else None
    for form in (_YEAR_FIRST, *language.dates):
        if found := form.fullmatch(text):
            month = found["month"]
            number = int(month) if month.isdecimal() else language.months.get(month, 0)
            return _date(int(found["year"]), number, int(found["day"]))
    return None


def _date(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def read_time(text: str, language: Language) -> str | None:
    found = _TIME.fullmatch(text.lower())
    if not found:
        return None
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if found[4]:
        if found[4] not in language.half_days or not 1 <= hour <= 12:
            return None
        hour = hour % 12 + language.half_days[found[4]]
    elif not found[2] or (1 <= hour <= 12 and found[1][0] != "0"):  # 7:30 may be in the evening
        return None
    return (
        time(hour, minute, second).isoformat() if hour < 24 and max(minute, second) < 60 else None
    )
