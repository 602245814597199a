"""Where secrets stand in a text, in a time that does not grow with their number.

A rule normalises what the user typed, so a secret is found in any case and width, a long one with
any spacing, and a number with leading zeros or a thousands comma.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

_LONG = 6
"""A shorter secret counts only as a whole word."""
_HEAD = 3
"""Where a text was cut inside a secret, a rest shorter than this is left as it is."""
_FEW = 32
# İ is the one letter whose lower case is longer, which would shift every position after it.
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {0x3000: 0x20, ord("İ"): ord("i")}
_SPACING = re.compile("[ ,-]")
_WORD_END = re.compile("(?![0-9a-z])")
_NUMBER = re.compile(r"(?<![0-9a-z])(?:[0-9]{1,11},[0-9]{3}|0[0-9]{2,13})(?![0-9a-z])")
_QUOTE = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_PART = re.compile(r"[\u2e80-\u9fff]|\d+|[^\W\d_\u2e80-\u9fff]+")


class Spot(NamedTuple):
    """Where a secret stands in a text."""

    start: int
    end: int
    secret: str


def _fold(text: str) -> str:
    return text.lower() if text.isascii() else text.translate(_NARROW).lower().replace("ς", "σ")


def _packed(text: str) -> str:
    return text.replace(" ", "").replace(",", "").replace("-", "")


class Spotter:
    """Finds any of some secrets in a text."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._folded = {_fold(secret): secret for secret in secrets if secret}
        self._short: dict[str, str] = {}
        self._long: dict[str, str] = {}
        for folded, secret in self._folded.items():
            if len(folded) >= _LONG and (packed := _packed(folded)):
                self._long[packed] = secret
            else:
                self._short[folded] = secret
        self._short_sizes = set(map(len, self._short))
        firsts = re.escape("".join({secret[0] for secret in self._short}))
        self._word_start = re.compile(f"(?<![0-9a-z])[{firsts}]") if firsts else None
        self._width = min([_LONG, *map(len, self._long)])
        self._sizes: dict[str, set[int]] = {}
        """The lengths of the long secrets, by their first characters."""
        for packed in self._long:
            self._sizes.setdefault(packed[: self._width], set()).add(len(packed))

    def spots(self, text: str, quotes: bool = False) -> list[Spot]:
        """Ordered by start, longest first. With `quotes`, a quoted part of a secret counts too."""
        text = _fold(text)
        found = [*self._long_ones(text), *self._short_ones(text)]
        if "…" in text:
            found += self._cut_ones(text)
        if quotes:
            found += self._quoted_parts(text)
        return sorted(found, key=lambda spot: (spot.start, -spot.end))

    def _long_ones(self, text: str) -> Iterator[Spot]:
        packed, width = _packed(text), self._width
        if len(self._sizes) <= _FEW and not any(head in packed for head in self._sizes):
            return
        gaps = None
        for at in [n for n in range(len(packed)) if packed[n : n + width] in self._sizes]:
            for size in self._sizes[packed[at : at + width]]:
                if at + size <= len(packed) and (secret := self._long.get(packed[at : at + size])):
                    if gaps is None:
                        gaps = [gap.start() - n for n, gap in enumerate(_SPACING.finditer(text))]
                    first, last = (n + bisect_right(gaps, n) for n in (at, at + size - 1))
                    yield Spot(first, last + 1, secret)

    def _short_ones(self, text: str) -> Iterator[Spot]:
        if self._word_start is None:
            return
        for word in self._word_start.finditer(text):
            at = word.start()
            for end in (at + size for size in self._short_sizes if at + size <= len(text)):
                if (secret := self._short.get(text[at:end])) and _WORD_END.match(text, end):
                    yield Spot(at, end, secret)
        for number in _NUMBER.finditer(text):
            digits = number[0].replace(",", "")
            zeros = len(digits) - len(digits.lstrip("0"))
            for at in range(min(zeros + 1, len(digits) - 1)):  # 01 is most likely part of a date
                if secret := self._short.get(digits[at:]):
                    yield Spot(*number.span(), secret)

    def _cut_ones(self, text: str) -> Iterator[Spot]:
        """A text that was cut inside a secret ends with the start of it."""
        start, ordered = 0, self._ordered
        while (end := text.find("…", start)) >= 0:
            for at in range(max(start, end - self._longest + 1), end - _HEAD + 1):
                if text[at : at + _HEAD] in self._heads:
                    head = text[at:end]
                    n = bisect_left(ordered, head + "\0")
                    if n < len(ordered) and ordered[n].startswith(head):
                        yield Spot(at, end, self._folded[ordered[n]])
                        break
            start = end + 1

    def _quoted_parts(self, text: str) -> Iterator[Spot]:
        for quote in _QUOTE.finditer(text):
            for part in _PART.finditer(text, *quote.span()):
                if secret := self._parts.get(part[0]):
                    yield Spot(*part.span(), secret)

    @cached_property
    def _ordered(self) -> list[str]:
        return sorted(self._folded)

    @cached_property
    def _heads(self) -> set[str]:
        return {secret[:_HEAD] for secret in self._folded}

    @cached_property
    def _longest(self) -> int:
        return max(map(len, self._folded), default=0)

    @cached_property
    def _parts(self) -> dict[str, str]:
        return {part: s for folded, s in self._folded.items() for part in _PART.findall(folded)}
