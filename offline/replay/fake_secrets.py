"""Made-up values for a run's secrets, of the same shape, so that rules and schemas take them."""

import string
from collections.abc import Collection
from dataclasses import replace
from random import SystemRandom
from unicodedata import normalize

from ...core.runs import Record
from ...core.secrets import Substitutes

TRIES = 60
"""Enough for a stand-in to pass a check digit."""
_SEPARATORS = "-_. @:/+=,"
_random = SystemRandom()


def disguised(record: Record, secrets: Collection[str]) -> Record:
    """Of a secret, only its length, its separators and the kinds of its characters are left."""
    made = {secret: stand_in(secret) for secret in secrets}
    record = Substitutes(made, as_typed).put_in(record)
    return Record(replace(record.run, secrets=tuple(sorted(made.values()))), record.steps)


def stand_in(secret: str) -> str:
    hexadecimal = all(c in string.hexdigits for c in secret if c.isalnum())
    letters = "abcdef" if hexadecimal else string.ascii_lowercase

    def other(at: int, char: str) -> str:
        if char in _SEPARATORS and secret.strip(_SEPARATORS):
            return char
        if char.isdigit():  # a number neither starts nor ends with a zero
            return _random.choice("0123456789" if 0 < at < len(secret) - 1 else "123456789")
        if "\u3400" <= char <= "\u9fff":  # or the request's language would change
            return chr(_random.randint(0x4E00, 0x9FA5))
        return _random.choice(letters.upper() if char.isupper() else letters)

    while True:
        new = "".join(other(at, char) for at, char in enumerate(secret))
        if new != secret or not secret:
            return new


def as_typed(typed: str, new: str) -> str:
    rest = (char for char in new if char not in _SEPARATORS)
    swapped = "".join(c if c in _SEPARATORS else next(rest, "x") for c in normalize("NFKC", typed))
    return swapped.lower() if typed.islower() else swapped
