"""What an error adds about a name that is not known."""

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches


def did_you_mean(given: str, known: Iterable[str], quote: str = "'") -> str:
    """A sentence to append, or nothing if no known name is close.

    If the two only look alike, another sentence names the character in which they differ.
    """
    for meant in get_close_matches(unicodedata.normalize("NFKC", given), known, 1):
        odd = [char for char in given if not char.isascii() and char not in meant]
        why = f" It holds {character_name(odd[0])}." if odd else ""
        return f" Did you mean {quote}{meant}{quote}?{why}"
    return ""


def character_name(char: str) -> str:
    name = unicodedata.name(char, "character").lower().replace("no-break", "non-breaking")
    return f"the {name} (U+{ord(char):04X})"
