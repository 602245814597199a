"""Numbers in digits or spelled out. One that can be read in two ways is not read."""

import re

from ...core.language import Language, Numerals

_DIGITS = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)", re.ASCII)
_POINT_MAY_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}\.\d\d0", re.ASCII)


def read_number(text: str, language: Language) -> int | float | None:
    if _POINT_MAY_GROUP.fullmatch(text):  # 1.000 is one to some, and a thousand to others
        return None
    if _DIGITS.fullmatch(text):
        digits = text.replace(",", "")
        if "." not in digits:
            return int(digits)
        return float(digits) if len(digits.strip("+-0")) <= 16 else None  # else it would be rounded
    for numerals in language.numbers:
        if (number := _spelled(text.lower(), numerals)) is not None:
            return number
    return None


def may_be_several(text: str, *, whole: bool) -> bool:
    """Whether the commas of a number may as well stand between numbers, as in `101,102`.

    `100,000` is no list, and `1,250` hardly is. Nor is `12,500` where it is an amount, and not
    a `whole` number such as ids are.
    """
    first, *others = text.lstrip("+-").split(",")
    is_alike = len(first) >= (2 if whole else 3)
    return bool(others) and is_alike and not any(group.startswith("0") for group in others)


def _spelled(text: str, numerals: Numerals) -> int | float | None:
    in_words = numerals.style == "words"
    words = _split(text, numerals) if in_words else list(text)
    if not words or not (words[-1] in numerals.values or words[-1] in numerals.scales):
        return None  # most often another language's number, so give up early
    sign, words = (-1, words[1:]) if words[0] == numerals.minus else (1, words)
    cut = words.index(numerals.point) if numerals.point in words else len(words)
    whole = _whole(words[:cut], numerals)
    if whole is None or cut == len(words):
        return whole and sign * whole
    decimals = [numerals.values.get(word, 10) for word in words[cut + 1 :]]
    if not decimals or max(decimals) > 9:
        return None
    return sign * float(f"{whole}.{''.join(map(str, decimals))}")


def _split(text: str, numerals: Numerals) -> list[str]:
    """At spaces, and at the hyphen of "twenty-one". Other hyphens may mark a range."""
    words = []
    for word in text.split():
        tens, hyphen, ones = word.partition("-")
        words += [tens, ones] if hyphen and numerals.values.get(tens, 0) >= 20 else [word]
    return words


def _whole(words: list[str], numerals: Numerals, below: int = 10**9) -> int | None:
    """Splits at the largest scale under `below`, and reads each side in the same way."""
    for word, scale in numerals.scales.items():
        if word in words and scale < below:
            at = words.index(word)
            head, tail = words[:at], words[at + 1 :]
            is_one = head == [numerals.one] or (not head and scale == 10)
            is_joined = tail[:1] == [numerals.joiner]
            times = 1 if is_one else _whole(head, numerals, scale)
            rest = _whole(tail[is_joined:], numerals, scale) if tail else 0
            if not times or rest is None or rest >= scale:
                return None
            is_short = tail and not is_joined and rest < scale // 10  # 一百五 is 150 or 105
            if numerals.style == "characters" and (is_short or (scale < 10**4 and times > 9)):
                return None
            return times * scale + rest
    match [numerals.values.get(word) for word in words]:
        case [value]:
            return value
        case [int(tens), int(ones)] if tens >= 20 and 0 < ones < 10:
            return tens + ones
    return None
