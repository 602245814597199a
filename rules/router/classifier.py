"""Scores a request, and each start and end of it, for every intent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.errors import ConfigError
from .tagger import Floats
from .terms import grams, known, pairs

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

SAMPLE = "Where is my order, and when will it arrive?"


def embedded(embeddings: "Embeddings", texts: list[str]) -> Floats:
    """Each text's embedding, of length 1. All are embedded as documents, so that they compare."""
    try:
        vectors = np.asarray_chkfinite(embeddings.embed_documents(texts), np.float32)
        unit: Floats = vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
    except Exception as error:
        # The type alone, since the message may quote a request.
        raise ConfigError(f"The embeddings failed: {type(error).__name__}.") from error
    return unit


class Scores(NamedTuple):
    """A score for each intent. Above 0 speaks for it, and its typical request gets about 1."""

    whole: Floats
    before: Floats
    """Row `n` is for the words before the one at `n + 1`, as if they stood alone."""
    after: Floats
    """Row `n` is for the other words."""
    weaker: Floats
    """By cut, as those rows are: the lower of the two sides' best scores."""
    differ: NDArray[np.bool_]
    """By cut: whether the two sides are for different intents."""


@dataclass(frozen=True, eq=False)
class Classifier:
    terms: Sequence[str]
    rarity: Floats
    """By term: its inverse document frequency."""
    weights: Floats
    """By term and intent."""
    bias: Floats
    usual_length: float
    """The squared length of a request's terms. A part counts as no shorter: "what" asks nothing."""
    _by_word: dict[str, Floats] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def rows(self) -> dict[str, int]:
        return {term: row for row, term in enumerate(self.terms)}

    @cached_property
    def _table(self) -> Floats:
        """What each term adds to the scores and, last, to the squared length. Row -1 adds none."""
        rarity = self.rarity.astype(np.float32)[:, None]
        table = np.hstack([self.weights * rarity, rarity**2], dtype=np.float32)
        return np.vstack([table, np.zeros_like(table[:1])])

    def scores(self, words: list[str]) -> Scores:
        row = self.rows.get
        by_pair = self._table[[row(pair, -1) for pair in pairs(known(words, self.rows))]]
        added = np.array([self._word(word) for word in words]) + by_pair[:-1]
        added[-1] += by_pair[-1]
        running = added.cumsum(0)
        sums = np.concatenate([running, running[-1] - running[:-1]])
        lengths = np.maximum(sums[:, -1:], self.usual_length)
        lengths[len(words) - 1] = max(running[-1, -1], 1)
        scores = sums[:, :-1] / np.sqrt(lengths) + self.bias
        cuts, best, intents = len(words) - 1, scores.max(1), scores.argmax(1)
        first, second = slice(cuts), slice(cuts + 1, None)
        weaker, differ = np.minimum(best[first], best[second]), intents[first] != intents[second]
        return Scores(scores[cuts], scores[first], scores[second], weaker, differ)

    def _word(self, word: str) -> Floats:
        if (added := self._by_word.get(word)) is None:
            rows = [self.rows.get(term, -1) for term in (*known([word], self.rows), *grams(word))]
            added = self._table[rows].sum(0)
            if word in self.rows:  # so that the cache has a limit, and keeps nobody's own words
                self._by_word[word] = added
        return added


@dataclass(frozen=True, eq=False)
class Meanings:
    """Where each intent's requests lie among sentence embeddings."""

    whitening: Floats
    """After it, an intent's requests spread alike in every direction."""
    centres: Floats
    """By intent, whitened."""
    sample: Floats
    """The embedding of `SAMPLE`, by which another model is noticed."""

    def are_of(self, embeddings: "Embeddings") -> bool:
        [vector] = embedded(embeddings, [SAMPLE])
        return vector.shape == self.sample.shape and float(vector @ self.sample) > 0.98

    def distances(self, vector: Floats) -> Floats:
        # Not `@`, for which BLAS starts threads that cost more than they save.
        offsets = self.centres - np.einsum("i,ij", vector, self.whitening)
        distances: Floats = np.einsum("ij,ij->i", offsets, offsets) / len(vector)
        return distances
