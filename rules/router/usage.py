"""How a request's words compare with those of an intent's other requests.

A classifier picks the nearest intent, however far off that is. These signs tell a request for the
intent from one for a tool that the traffic never called.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .terms import UNKNOWN, grams, is_word

_MARKED = 3


class _Habits(NamedTuple):
    """Which words one intent's requests use, and how often."""

    counts: dict[str, int]
    size: int
    openness: float
    """How many words that are new to it a request brings, on average."""
    keys: dict[str, float]
    """How well each word marks it, the best first. Their squares add up to 1."""
    usual_keys: float
    """What the keys of a request add up to, on average."""


@dataclass(frozen=True, eq=False)
class WordUsage:
    terms: Sequence[str]
    counts: NDArray[np.uint32]
    """By term and intent: the requests that had the term outside a value, or the `valued` word
    inside one. The last row has the number of requests."""

    @cached_property
    def _totals(self) -> dict[str, int]:
        return dict(zip(self.terms, self.counts[:-1].sum(1).tolist(), strict=True))

    @cached_property
    def _habits(self) -> list[_Habits]:
        spread = dict(zip(self.terms, np.count_nonzero(self.counts[:-1], 1).tolist(), strict=True))
        habits, intents = [], self.counts.shape[1]
        for column in self.counts.T:
            rows = np.flatnonzero(column[:-1]).tolist()
            own = {self.terms[row]: int(column[row]) for row in rows}
            rare, size = 1 + own.pop(UNKNOWN, 0), max(int(column[-1]), 1)
            keys = {t: n * math.log(1 + intents / spread[t]) for t, n in own.items() if is_word(t)}
            # Good and Turing's estimate: new words come about as often as those seen only once.
            rare += sum(own[word] == 1 for word in keys)
            length = math.hypot(*keys.values())
            keys = {word: keys[word] / length for word in sorted(keys, key=lambda w: -keys[w])}
            usual = sum(key * own[word] for word, key in keys.items()) / size
            habits.append(_Habits(own, size, rare / size, keys, usual or 1))
        return habits

    @cached_property
    def _requests(self) -> int:
        return int(self.counts[-1].sum())

    def seen_with(self, intent: int) -> Collection[str]:
        return self._habits[intent].counts

    def marks(self, word: str, intent: int) -> bool:
        """Whether the word is clearly commoner in the intent's requests than in all others."""
        counts, size, *_ = self._habits[intent]
        own = counts.get(word, 0)
        others = (self._totals.get(word, 0) - own + 1) / (self._requests - size + 1)
        return own / size >= _MARKED * others

    def signs(self, words: list[str], pairs: list[str], intent: int) -> dict[str, float]:
        """For the words outside any value, and the pair that each of them ends."""
        habits, words, pairs = self._habits[intent], words or [""], pairs or [""]
        return self._of_words(words, habits) | self._of_pairs(words, pairs, habits)

    def _of_words(self, words: list[str], habits: _Habits) -> dict[str, float]:
        counts, size, openness, keys, usual_keys = habits
        requests, said = self._requests, dict.fromkeys(words)
        lifts, surprises, owned = [], [], []
        rarities = letters = stems = usual = 0.0
        for word in words:
            own, total = counts.get(word, 0), self._totals.get(word, 0) + 1
            # How much likelier the word is in this intent's requests than in any request.
            lifts.append(math.log(own / size * requests / total + 0.3 * openness))
            rarities += (rarity := 1 - math.log(total) / math.log(requests + 2))
            surprises.append(rarity / (1 + own))
            owned.append(own / (total + 1))
            usual += math.log((own + 0.5) / size)
            if not own and (runs := list(grams(word))):  # few of a typo's runs are new
                letters += sum(run not in counts for run in runs) / len(runs)
                stems += f"~<{word[:4]}" not in counts
        return {
            "lift": sum(lifts) / len(words),
            "all lift": sum(lifts),
            "least lift": min(lifts),
            "most lift": max(lifts),
            "surprise": sum(surprises) / rarities,
            "all surprise": math.log1p(sum(surprises)),
            "most surprise": max(surprises),
            "new letters": min(letters, 3),
            "new stems": min(stems, 3),
            "own word": max(owned),
            "own words": math.log1p(sum(owned)),
            "usual words": usual / len(words),
            "keys": sum(keys.get(word, 0) ** 2 for word in said),
            "keys beside usual": sum(keys.get(word, 0) for word in said) / usual_keys,
            "missing key": next((key for word, key in keys.items() if word not in said), 0),
        }

    def _of_pairs(self, words: list[str], pairs: list[str], habits: _Habits) -> dict[str, float]:
        times, size = [habits.counts.get(pair, 0) for pair in pairs], habits.size
        owned = flow = 0.0
        before = size
        for word, pair, own in zip(words, pairs, times, strict=True):
            owned += own / (self._totals.get(pair, 0) + 2)
            alone = habits.counts.get(word, 0)
            # The word's chance after the one before it, by a smoothed bigram model.
            flow += math.log((own + (alone + 0.01) / size) / (before + 3))
            before = alone
        return {
            "own pairs": math.log1p(owned),
            "rare pairs": sum(1 / (1 + own) for own in times) / len(pairs),
            "new pairs": math.log1p(times.count(0)),
            "rare start": 1 / (1 + times[0]),
            "usual pair": max(times) / size,
            "flow": flow / len(pairs),
        }
