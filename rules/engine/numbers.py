"""Numbers in digits or spelled out. One that can be read in two ways is not read."""

import re
from functools import lru_cache

from ...core.language import Language, any_of
from ...core.numerals import Numerals
from .text import has_unspaced

_DIGITS = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)", re.ASCII)
_MAY_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_SWAP = str.maketrans(".,", ",.")
_POINT_MAY_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}\.\d\d0", re.ASCII)


def read_number(text: str, language: Language) -> int | float | None:
    if text[-1:].isdecimal():
        marks = set(language.decimal_marks)
        if len(marks) > 1 and _MAY_GROUP.fullmatch(text):
            return None
        readings = (_digits(text if mark == "." else text.translate(_SWAP)) for mark in marks)
        return next((number for number in readings if number is not None), None)
    for numerals in language.numbers:
        if (number := _spelled(text.lower(), numerals, language)) is not None:
            return number
    return None


def _digits(text: str) -> int | float | None:
    if _POINT_MAY_GROUP.fullmatch(text):  # 1.000 is one to some, and a thousand to others
        return None
    if not _DIGITS.fullmatch(text):
        return None
    digits = text.replace(",", "")
    if "." not in digits:
        return int(digits)
    return float(digits) if len(digits.strip("+-0")) <= 16 else None  # else it would be rounded


def in_digits(text: str, language: Language, *, ordinals: bool = False) -> str:
    """The text with its numbers under 100 in digits. An ordinal gets the ending `º`."""
    pattern, digits = _small_numbers(language, ordinals)
    return pattern.sub(lambda found: digits[found[0]], text)


@lru_cache(maxsize=64)
def _small_numbers(language: Language, ordinals: bool) -> tuple[re.Pattern[str], dict[str, str]]:
    digits: dict[str, str] = {}
    for way in language.numbers:
        digits |= {word: str(n) for word, n in way.small.items()}
        digits |= {word: f"{n}º" for word, n in way.ordinals.items() if ordinals}
    spaced = any_of(word for word in digits if not has_unspaced(word))
    return re.compile(rf"\b{spaced}\b|{any_of(w for w in digits if has_unspaced(w))}"), digits


def may_be_several(text: str, *, whole: bool) -> bool:
    """Whether the commas of a number may as well stand between numbers, as in `101,102`.

    `100,000` is no list, and `1,250` hardly is. Nor is `12,500` where it is an amount, and not
    a `whole` number such as ids are.
    """
    first, *others = text.lstrip("+-").split(",")
    is_alike = len(first) >= (2 if whole else 3)
    return bool(others) and is_alike and all(len(g) > 2 and g[0] != "0" for g in others)


def _spelled(text: str, numerals: Numerals, language: Language) -> int | float | None:
    in_words = numerals.style == "words"
    words = _split(text, numerals, language) if in_words else list(text)
    if not words or not (words[-1] in numerals.all_values or words[-1] in numerals.all_scales):
        return None  # most often another language's number, so give up early
    sign, words = (-1, words[1:]) if words[0] == numerals.minus else (1, words)
    cut = words.index(numerals.point) if numerals.point in words else len(words)
    whole = _whole(words[:cut], numerals)
    if whole is None or cut == len(words):
        return whole and sign * whole
    decimals = [numerals.all_values.get(word, 10) for word in words[cut + 1 :]]
    if not decimals or max(decimals) > 9:
        return None
    return sign * float(f"{whole}.{''.join(map(str, decimals))}")


def _split(text: str, numerals: Numerals, language: Language) -> list[str]:
    """At spaces, and around a scale inside a word. A hyphen may mark a range, so it stays."""
    words: list[str] = []
    for word in text.split():
        is_whole = word in numerals.all_values or word in numerals.all_scales or numerals.one
        words += [word] if is_whole else filter(None, language.scales.split(word))
    return words


def _whole(words: list[str], numerals: Numerals, below: int = 10**9) -> int | None:
    """Splits at the largest scale under `below`, and reads each side in the same way."""
    for word, scale in numerals.all_scales.items():
        if word in words and scale < below:
            at = words.index(word)
            head, tail = words[:at], words[at + 1 :]
            may_be_bare = 10 if numerals.one or numerals.style == "characters" else 1000
            is_one = head == [numerals.one] or (not head and scale <= may_be_bare)
            is_zero = numerals.style == "characters" and numerals.small.get("".join(tail[:1])) == 0
            is_joined = is_zero or tail[:1] == [numerals.joiner]
            times = 1 if is_one else _whole(head, numerals, scale)
            rest = _whole(tail[is_joined:], numerals, scale) if tail else 0
            if not times or rest is None or rest >= scale:
                return None
            is_short = tail and not is_joined and rest < scale // 10  # 一百五 is 150 or 105
            if numerals.style == "characters" and (is_short or (scale < 10**4 and times > 9)):
                return None
            return times * scale + rest
    values = numerals.all_values
    if (value := values.get(" ".join(words))) is not None:
        return value
    hundreds, rest = values.get("".join(words[:1]), 0), values.get(" ".join(words[1:]), 0)
    return hundreds + rest if hundreds >= 100 and 0 < rest < 100 else None  # "doscientos dos"
