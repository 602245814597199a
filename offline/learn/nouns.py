"""Key words that name a thing, such as "order". They do not say what is to be done with it."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ...core.language import DEFAULT
from .frames import Frame


def nouns_in(frames: Sequence[Frame]) -> set[str]:
    """The words that follow "the" or "my", or that mostly stand where no command's verb does."""
    nouns: set[str] = set()
    lead: Counter[str] = Counter()
    for frame in frames:
        for before, word in pairwise(("", *frame.parts)):
            if isinstance(word, str):
                before = before if isinstance(before, str) else "{}"
                lead[word] += -1 if not before or before in DEFAULT.before_verb else 1
                if before in DEFAULT.before_noun:
                    nouns.add(word)
    return nouns | {word for word, count in lead.items() if count > 0}


def as_verbs(nouns: set[str], frames: Sequence[Frame]) -> list[tuple[str, str]]:
    """The wordings that nobody used and that would make verbs of these, as "please order" does."""
    seen = {pair for frame in frames for pair in pairwise(frame.words)}
    unseen = []
    for noun in sorted(nouns):
        pairs = [
            (before, noun) for before in DEFAULT.before_verb if before.isascii() == noun.isascii()
        ]
        # "To" also stands before nouns. After any other of these, the word is a verb here too.
        if not any(pair in seen and pair[0] not in DEFAULT.before_either for pair in pairs):
            unseen += [pair for pair in pairs if pair not in seen]
    return unseen
