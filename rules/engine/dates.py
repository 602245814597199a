"""Dates and times of day. One that can be read in two ways, such as 03/04/2026, is not read."""

import re
from datetime import date, time, timedelta

_RELATIVE = {
    phrase: days
    for days, phrases in {
        -2: ("the day before yesterday", "前天"),
        -1: ("yesterday", "昨天", "昨日"),
        0: ("today", "今天", "今日"),
        1: ("tomorrow", "明天", "明日"),
        2: ("the day after tomorrow", "后天"),
    }.items()
    for phrase in phrases
}
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    form: number for number, name in enumerate(_NAMES.split(), 1) for form in (name, name[:3])
}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_DATES = [
    re.compile(form, re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]",
        rf"(?:the )?{_DAY} (?:of )?(?P<month>[a-z]+)\.?,? (?P<year>\d{{4}})",
        rf"(?P<month>[a-z]+)\.? {_DAY},? (?P<year>\d{{4}})",
    )
]
_EITHER_ORDER = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4})", re.ASCII)
_TIME = re.compile(r"(\d\d?)(?::(\d\d)(?::(\d\d))?)? ?(am|pm)?", re.ASCII)


def read_date(text: str, today: date | None) -> str | None:
    text = " ".join(text.lower().split())
    if text in _RELATIVE:
        return ((today or date.today()) + timedelta(_RELATIVE[text])).isoformat()
    if found := _EITHER_ORDER.fullmatch(text):
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        readings = {_date(year, first, second), _date(year, second, first)} - {None}
        return readings.pop() if len(readings) == 1 else None
    for form in _DATES:
        if found := form.fullmatch(text):
            month = found["month"]
            number = int(month) if month.isdecimal() else _MONTHS.get(month, 0)
            return _date(int(found["year"]), number, int(found["day"]))
    return None


def _date(year: int, month: int, day: int) -> str | None:
    try:
        return date(year, month, day).isoformat()
    except ValueError:
        return None


def read_time(text: str) -> str | None:
    found = _TIME.fullmatch(text.lower())
    if not found:
        return None
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    if found[4]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + 12 * (found[4] == "pm")
    elif not found[2] or (1 <= hour <= 12 and found[1][0] != "0"):  # 7:30 may be in the evening
        return None
    return (
        time(hour, minute, second).isoformat() if hour < 24 and max(minute, second) < 60 else None
    )
