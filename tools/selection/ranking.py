"""Ranking a catalog by a request and the conversation before it.

The request, the earlier turns and the tools just used each vote, and a vote shrinks with its place
in that voter's list. So each voter's first choices get in, however many tools another one matches.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from ...core.spec import ToolSpec
from .lexical import LexicalIndex, Scores, fields
from .relations import Relations

if TYPE_CHECKING:
    from .semantic import SemanticIndex

Votes: TypeAlias = dict[int, float]
"""By each tool's position in the catalog, best first."""

# The weight of each voter. The request's own is 1.
_TURNS_SAY = 0.5
_USED_SAY = 0.3
_EDGE_SAY = 0.5
_NEEDED_SAY = 0.5

# For related tools, as a share of the vote for the tool that brings them in.
_SIBLING_SAY = 0.7
_FURTHER_SAY = 0.6
_GENERAL_VOTE = 0.3
_LEAST_VOTE = 0.08
_LEADS = 3
"""How many of the best tools bring others along."""

# A tool is clearly missing if it leads the thread's best by a factor, which is smaller where the
# request says most of its name, or by some standard deviations of meaning.
_CLEAR_MATCHES = 2
_CLEARLY_NAMED = 0.6
_CLEAR_LEAD = 1.15
_UNNAMED_LEAD = 2.0
_CLEAR_DEVIATIONS = 2.0

_TURNS = 8
_FEW = 8
"""How many tools a voter other than the request names."""
_FADE = 0.85
_WEAK_MATCH = 1.0
"""A turn whose best match scores this has half a say."""
_NEAR = 0.85
_WORDS_BESIDE_MEANING = 0.45

# In UTF-8, where a Chinese character takes three, and says about as much as three letters.
_REQUEST_BYTES = 1_000
_TURN_BYTES = 300
_EDGE_BYTES = 120


class Ranked(NamedTuple):
    votes: Votes
    missing: list[int]
    """What the request clearly needs, and the thread lacks."""


class Ranking:
    def __init__(self, specs: Sequence[ToolSpec], embeddings: object | None) -> None:
        tools = [fields(spec) for spec in specs]
        self._size = len(tools)
        self._lexical = LexicalIndex(tools)
        self._relations = Relations(specs, tools)
        self._semantic: SemanticIndex | None = None
        if embeddings is not None:
            from . import semantic
            from .embeddings import embeddings_for

            model = embeddings_for(embeddings)
            self._semantic = semantic.SemanticIndex(tools, model) if tools else None

    def mask(self, tools: Collection[int]) -> Scores:
        mask = np.zeros(self._size)
        mask[list(tools)] = 1
        return mask

    def rank(
        self,
        text: str,
        mask: Scores,
        depth: int,
        recent: Sequence[str] = (),
        used: Sequence[int] = (),
        held: Sequence[int] = (),
    ) -> Ranked:
        """The tools in `mask` that anything speaks for. A voter names at most `depth`."""
        request = _ends(text, _REQUEST_BYTES)
        turns = [_ends(turn, _TURN_BYTES) for turn in recent[-_TURNS:] if turn.strip()]
        scores, named = self._lexical.match(request)
        missing = _missing(scores * mask, named, held) if held else []
        earlier = [
            (_FADE**age, _shared(_best(self._lexical.scores(turn) * mask, _FEW)))
            for age, turn in enumerate(reversed(turns))
        ]
        if self._semantic and request.strip():
            before = [_ends("\n".join(turns), _REQUEST_BYTES)] if turns else []
            if meanings := self._semantic.scores([request, *before]):
                scores = _standard(meanings[0]) + _WORDS_BESIDE_MEANING * _standard(scores)
                scores -= scores.min()
                if held and not missing:
                    missing = _missing_by_meaning(scores * mask, held)
                earlier += [(1.0, _votes(meaning * mask, _FEW)) for meaning in meanings[1:]]

        voters = [
            (1.0, _votes(scores * mask, depth)),
            (_TURNS_SAY, _by_place(_tally(earlier))),
            (_USED_SAY, _by_place(dict.fromkeys(reversed(used), 1.0))),
        ]
        if len(request) < len(text):
            # So long a text is mostly pasted. What is wanted is said before it or after it.
            for edge in _edges(text, _EDGE_BYTES):
                voters.append((_EDGE_SAY, _votes(self._lexical.scores(edge) * mask, _FEW)))
        return Ranked(_tally(voters), missing)

    def companions(self, votes: Votes, needed: Sequence[int], mask: Scores) -> Votes:
        """What goes with the leading tools: their suppliers and siblings, the suppliers of those,
        and the general tools."""
        relations = self._relations
        leading = dict(islice(votes.items(), _LEADS))
        leading = _tally([(1.0, leading), (_NEEDED_SAY, dict.fromkeys(needed, 1.0))])
        first = list(islice(leading.items(), _LEADS))
        siblings = _tally((_SIBLING_SAY * vote, relations.siblings(at)) for at, vote in first)
        suppliers = _tally((vote, relations.suppliers(at)) for at, vote in first)
        near = _tally([(1.0, suppliers), (1.0, siblings)])
        further = _tally(
            (_FURTHER_SAY * min(vote, 1.0), relations.suppliers(at))
            for at, vote in islice(near.items(), _LEADS)
            if mask[at]
        )
        general = dict.fromkeys(
            (g for at, _ in first for g in relations.general(at)), _GENERAL_VOTE
        )
        together = _tally([(1.0, near), (1.0, further), (1.0, general)])
        return {at: vote for at, vote in together.items() if mask[at] and vote >= _LEAST_VOTE}

    def sure_suppliers(self, tool: int) -> list[int]:
        return [at for at, strength in self._relations.suppliers(tool).items() if strength >= 1]


def _missing(scores: Scores, named: Scores, held: Sequence[int]) -> list[int]:
    """The best matches, if the text says much of their names and no tool at hand comes near."""
    rival = max(scores[list(held)].max(), _WEAK_MATCH)
    return [
        at
        for at, score in _best(scores, _CLEAR_MATCHES).items()
        if score > rival * (_CLEAR_LEAD if named[at] >= _CLEARLY_NAMED else _UNNAMED_LEAD)
    ]


def _missing_by_meaning(scores: Scores, held: Sequence[int]) -> list[int]:
    """These scores are in standard deviations."""
    best = int(scores.argmax())
    return [best] if scores[best] - scores[list(held)].max() > _CLEAR_DEVIATIONS else []


def _edges(text: str, size: int) -> tuple[str, str]:
    head, tail = (part.encode(errors="replace") for part in (text[:size], text[-size:]))
    return head[:size].decode(errors="ignore"), tail[-size:].decode(errors="ignore")


def _ends(text: str, size: int) -> str:
    """The text without its middle, if it has more than `size` bytes."""
    start = text[: size + 1].encode(errors="replace")
    return start.decode() if len(start) <= size else " ".join(_edges(text, size // 2))


def _standard(scores: Scores) -> Scores:
    """In standard deviations, so that any model's cosines can be added to BM25."""
    return scores / (float(scores.std()) + 1e-9)


def _votes(scores: Scores, depth: int) -> Votes:
    return _by_place(_best(scores, depth))


def _best(scores: Scores, depth: int) -> Votes:
    tools = (scores > 0).nonzero()[0]
    if len(tools) > depth:
        matched = scores[tools]
        tools = tools[matched >= np.partition(matched, -depth)[-depth]]
    best = tools[(-scores[tools]).argsort(kind="stable")[:depth]]
    return dict(zip(best.tolist(), scores[best].tolist(), strict=True))


def _by_place(ranked: Votes) -> Votes:
    top = next(iter(ranked.values()), 0.0)
    return {tool: score / top / place for place, (tool, score) in enumerate(ranked.items(), 1)}


def _shared(ranked: Votes) -> Votes:
    """Near equals all take the last of their places, so that a turn that singled out one tool
    outweighs several that fit many ("Which order?")."""
    rising = sorted(ranked.values())
    top = max(rising, default=0.0) + _WEAK_MATCH
    return {
        tool: score / top / (len(rising) - bisect_left(rising, score * _NEAR))
        for tool, score in ranked.items()
    }


def _tally(voters: Iterable[tuple[float, Votes]]) -> Votes:
    total: Votes = defaultdict(float)
    for say, votes in voters:
        for tool, vote in votes.items():
            total[tool] += say * vote
    return {tool: total[tool] for tool in sorted(total, key=total.__getitem__, reverse=True)}
