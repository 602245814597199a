"""BM25F: term matching in which each part of a tool has its own weight and length."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...core import schemas
from ...core.spec import ToolSpec
from ...core.values import Json
from .words import stem, terms, weight, words

Scores: TypeAlias = NDArray[np.float64]

_SATURATION = 2.0
_LENGTH_PENALTY = 0.4
_MAX_PARAMETERS = 100
"""Outermost first. Deep in a large schema, the words are those of every tool in its API."""


class Fields(NamedTuple):
    """The texts of a tool."""

    name: str
    keywords: Sequence[str]
    description: Sequence[str]
    examples: Sequence[str]
    parameters: Sequence[str]
    choices: Sequence[str]
    notes: Sequence[str]
    """The parameters' descriptions."""


_FIELD_WEIGHTS = (2.0, 2.0, 1.0, 1.0, 0.7, 0.7, 0.3)
_NAME, _DESCRIPTION, _SCHEMA = 0, 2, 4
"""Places among the fields. The last is that of the first field that comes from the schema."""
_UNDESCRIBED = 0.25
_SCHEMA_SAY = 0.6
"""The most that a word counts in a schema, however often it is repeated there."""
_NAMED_BONUS = 0.7


def fields(spec: ToolSpec) -> Fields:
    names: list[str] = []
    choices: list[Json] = []
    notes: list[Json] = []
    seen: set[int] = set()
    waiting: list[Json] = [spec.schema]
    for schema in waiting:
        branches = [b for b in schemas.branches([schema], spec.schema) if id(b) not in seen]
        for branch in branches:
            seen.add(id(branch))
            notes.append(branch.get("description"))
            choices += schemas.constants([branch])
            if "items" in branch:
                waiting.append(branch["items"])
            if "properties" in branch and len(names) < _MAX_PARAMETERS:
                names += branch["properties"]
                waiting += branch["properties"].values()
    parts = (spec.keywords, [spec.description], spec.examples, names, choices, notes)
    return Fields(spec.name, *([t for t in part if isinstance(t, str)] for part in parts))


class LexicalIndex:
    """For each term, the tools that have it and what it scores in each, in flat arrays."""

    def __init__(self, tools: Sequence[Fields]) -> None:
        self._size = size = len(tools)
        ids: dict[str, int] = defaultdict(count().__next__)
        pairs, counts = [], []
        texts = [[tool.name, *map(" ".join, tool[1:])] for tool in tools]
        for column, field_weight in enumerate(_FIELD_WEIGHTS):
            found = [list(map(ids.__getitem__, terms(text[column]))) for text in texts]
            lengths = np.array([len(of_tool) for of_tool in found], dtype=np.intp)
            usual = lengths[lengths > 0].mean() if lengths.any() else 1.0
            each = field_weight / (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * lengths / usual)
            flat = np.array([term for of_tool in found for term in of_tool], dtype=np.intp)
            pairs.append(flat * size + np.repeat(np.arange(size), lengths))
            counts.append(np.repeat(each, lengths))
        distinct, which = np.unique(np.concatenate(pairs), return_inverse=True)
        column_of = np.repeat(np.arange(len(pairs)), [len(each) for each in pairs])
        counted = np.concatenate(counts)
        in_schema = np.bincount(which, counted * (column_of >= _SCHEMA))
        outside = np.bincount(which, counted * (column_of < _SCHEMA))
        frequency = outside + np.minimum(in_schema, _SCHEMA_SAY)
        term, self._tools = np.divmod(distinct, size)

        self._ids = dict(ids)
        # People write "configmap" for `ConfigMap`.
        joined = {pair for tool in tools for pair in pairwise(words(tool.name))}
        self._compounds = {stem(a + b): f"{a} {b}" for a, b in sorted(joined) if b.isalpha()}
        self._lengths = np.bincount(term)
        self._ends = np.cumsum(self._lengths)
        # "List" in a name stays telling, even if every schema in the catalog has that word.
        having = np.where(outside > 0, np.bincount(term, outside > 0)[term], self._lengths[term])
        rarity = np.log1p((size - having + 0.5) / (having + 0.5))
        worth = rarity * np.array([weight(known) for known in ids])[term]
        self._scores = worth * frequency / (frequency + _SATURATION)
        in_name = worth * (np.bincount(which, column_of == _NAME) > 0)
        # What the description does not bear out is mostly a prefix, such as `CoreV1`.
        in_name *= np.where(np.bincount(which, column_of == _DESCRIPTION) > 0, 1, _UNDESCRIBED)
        self._name_shares = in_name / (np.bincount(self._tools, in_name)[self._tools] + 1e-9)

    def scores(self, text: str) -> Scores:
        return self.match(text)[0]

    def match(self, text: str) -> tuple[Scores, Scores]:
        """Each tool's score, and the share of its name that the text says.

        That share raises the score: "delete the pod" fits `delete_pod_template` in every word,
        and `delete_pod` better.
        """
        said = list(terms(text))
        for compound in sorted(self._compounds.keys() & said):
            said += terms(self._compounds[compound])
        asked = Counter(map(self._ids.get, said))
        asked.pop(None, None)
        if not asked:
            return np.zeros(self._size), np.zeros(self._size)
        ids = np.fromiter(asked, np.intp, len(asked))
        repeats = np.sqrt(np.fromiter(asked.values(), np.float64, len(asked)))
        lengths = self._lengths[ids]
        # The positions of all these terms' entries, without a loop over the terms.
        at = (self._ends[ids] - lengths.cumsum()).repeat(lengths)
        at += np.arange(len(at))
        tools = self._tools[at]
        scores = np.bincount(tools, self._scores[at] * repeats.repeat(lengths), self._size)
        named = np.bincount(tools, self._name_shares[at], self._size).astype(np.float64, copy=False)
        return scores * (1 + _NAMED_BONUS * named), named
