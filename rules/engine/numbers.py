"""Numbers in digits, English and Chinese. One that can be read in two ways is not read."""

import re
from collections.abc import Sequence

_DIGITS = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)", re.ASCII)
_POINT_MAY_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}\.\d\d0", re.ASCII)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ENGLISH = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_SCALES = {"million": 10**6, "thousand": 1000, "hundred": 100}
_CHINESE = {char: value for value, char in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_UNITS = {"亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}

NUMBER_WORDS = frozenset({*_ENGLISH, *_SCALES, *_CHINESE, *_UNITS})
NUMERIC = NUMBER_WORDS | {"-", "+", ".", ",", "a", "and", "point", "minus", "点", "负"}
"""The words beside digits that may be part of a number."""


def read_number(text: str) -> int | float | None:
    if _POINT_MAY_GROUP.fullmatch(text):  # 1.000 is one to some, and a thousand to others
        return None
    if _DIGITS.fullmatch(text):
        digits = text.replace(",", "")
        if "." not in digits:
            return int(digits)
        return float(digits) if len(digits.strip("+-0")) <= 16 else None  # else it would be rounded
    if text.isascii():
        return _spoken(re.split(r"\s+|(?<=ty)-", text.lower()), "minus", "point", _ENGLISH)
    return _spoken(list(text), "负", "点", _CHINESE)


def may_be_several(text: str, *, whole: bool) -> bool:
    """Whether the commas of a number may as well stand between numbers, as in `101,102`.

    `100,000` is no list, and `1,250` hardly is. Nor is `12,500` where it is an amount, and not
    a `whole` number such as ids are.
    """
    first, *others = text.lstrip("+-").split(",")
    is_alike = len(first) >= (2 if whole else 3)
    return bool(others) and is_alike and not any(group.startswith("0") for group in others)


def _spoken(words: list[str], minus: str, point: str, digits: dict[str, int]) -> int | float | None:
    sign, words = (-1, words[1:]) if words[0] == minus else (1, words)
    cut = words.index(point) if point in words else len(words)
    whole = _english(words[:cut]) if digits is _ENGLISH else _chinese("".join(words[:cut]))
    if whole is None or cut == len(words):
        return whole and sign * whole
    decimals = [digits.get(word, 10) for word in words[cut + 1 :]]
    if not decimals or max(decimals) > 9:
        return None
    return sign * float(f"{whole}.{''.join(map(str, decimals))}")


def _english(words: Sequence[str], below: int = 10**9) -> int | None:
    for word, scale in _SCALES.items():
        if word in words and scale < below:
            at = words.index(word)
            head, tail = words[:at], words[at + 1 :]
            times = 1 if head == ["a"] else _english(head, scale)
            rest = _english(tail[tail[0] == "and" :], scale) if tail else 0
            if not times or rest is None or rest >= scale:
                return None
            return times * scale + rest
    match [_ENGLISH.get(word) for word in words]:
        case [value]:
            return value
        case [int(tens), int(ones)] if tens >= 20 and 0 < ones < 10:
            return tens + ones
    return None


def _chinese(text: str, below: int = 10**9) -> int | None:
    for char, unit in _UNITS.items():
        head, found, tail = text.partition(char)
        if found and unit < below:
            times = _chinese(head, unit) if head or unit > 10 else 1
            rest = _chinese(tail.removeprefix("零"), unit) if tail else 0
            if not times or rest is None or rest >= unit or (unit < 10**4 and times > 9):
                return None
            if (
                tail and tail[0] != "零" and rest < unit // 10
            ):  # 一百五 is 150 to some, 105 to others
                return None
            return times * unit + rest
    return _CHINESE.get(text)
