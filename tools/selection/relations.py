"""Which tools go with which.

People ask for the write ("cancel my trip"), and never for the look-ups that give it its arguments.
So those are found from the tools themselves.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from heapq import nlargest
from itertools import chain, pairwise
from math import fsum, log, sqrt

from ...core import schemas
from ...core.spec import ToolSpec
from ...core.values import JsonObject
from .lexical import Fields
from .words import ideas, stems, words

_ID_WORDS = frozenset(stems("id sid uuid number code key name"))
_LOOK_UPS = frozenset({*ideas("get"), *ideas("search")})
_HUMAN = "human"
_RETURNED, _NAMED, _MENTIONED = 2.0, 1.0, 0.6
"""How surely a look-up supplies a thing that its result, its name or its description has."""
_MAX_FIELDS = 40
_MAX_WORDS = 60
_CANDIDATES = 20
_SUPPLIERS = 2
"""The most look-ups that are offered for one argument."""
_SIBLINGS = 8
_ALIKE = 0.15
_NEARBY = 8
"""Tools this close in the catalog were probably written together."""
_NEARBY_BONUS = 0.15
_MAX_GENERAL = 4


class Relations:
    """Tools are known by their position. A tool's relations are worked out when first needed."""

    def __init__(self, specs: Sequence[ToolSpec], tools: Sequence[Fields]) -> None:
        self._specs = specs
        names = [stems(spec.name) for spec in specs]
        self._nouns = [[w for w in name if _LOOK_UPS.isdisjoint(ideas(w))] for name in names]
        self._marks = [_marks(tool) for tool in tools]
        self._rarity = {
            mark: log((len(specs) + 1) / having)
            for mark, having in Counter(chain.from_iterable(self._marks)).items()
        }
        self._sizes = [self._weight(marks) + 1e-9 for marks in self._marks]
        # By a word: the tools that have it in their name, and the look-ups that can tell of it.
        self._named: dict[str, list[int]] = defaultdict(list)
        self._telling: dict[str, dict[int, float]] = defaultdict(dict)
        for at, spec in enumerate(specs):
            for noun in dict.fromkeys(self._nouns[at]):
                self._named[noun].append(at)
            if spec.read_only or self._nouns[at] != names[at]:
                evidence = dict.fromkeys(stems(spec.description)[:_MAX_WORDS], _MENTIONED)
                evidence |= {idea: _MENTIONED for w in self._nouns[at] for idea in ideas(w)}
                evidence |= dict.fromkeys(self._nouns[at], _NAMED)
                # `find_user_id` says what it returns as well as a schema does.
                evidence |= {f"{a} {b}": _RETURNED for a, b in pairwise(names[at])}
                evidence |= {_key(name): _RETURNED for name, _ in _walk(spec.result_schema, False)}
                for word, strength in evidence.items():
                    self._telling[word][at] = strength
        self._handoffs = [at for at, name in enumerate(names) if _HUMAN in name][:2]
        self._general = [at for at, spec in enumerate(specs) if _is_general(words(spec.name), spec)]
        self.suppliers = cache(self._suppliers)
        self.siblings = cache(self._siblings)

    def general(self, tool: int) -> list[int]:
        """Tools that suit any topic, so that no request names them."""
        general = self._general
        if len(general) > _MAX_GENERAL:  # so many are merely terse, and only neighbours count
            general = [at for at in general if abs(at - tool) <= 2 * _NEARBY][:_MAX_GENERAL]
        return self._handoffs + general

    def _suppliers(self, tool: int) -> dict[int, float]:
        """The look-ups that can give this tool a required argument, each with a strength to 1."""
        found: dict[int, float] = {}
        for name, branches in _walk(self._specs[tool].schema, True):
            if any("enum" in branch for branch in branches):
                continue
            telling = self._telling_of(name, tool)
            sure = [at for at, strength in telling.items() if strength == _RETURNED]
            candidates = {*_nearest(tool, telling), *_nearest(tool, sure)}
            rated = {at: telling[at] * self._likeness(tool, at) for at in sorted(candidates)}
            for at in nlargest(_SUPPLIERS, rated, key=rated.__getitem__):
                found[at] = max(found.get(at, 0.0), min(rated[at] / (2 * _ALIKE), 1.0))
        return found

    def _telling_of(self, parameter: str, tool: int) -> dict[int, float]:
        parts = stems(parameter)
        returned = self._telling.get(_key(parameter), {})
        if not parts or parts[-1] not in _ID_WORDS:
            # A mere mention of "date" or "city" supplies neither.
            return {at: strength for at, strength in returned.items() if strength >= _NAMED}
        # A bare `id` is that of the thing in the tool's name.
        things = [word for word in parts if word not in _ID_WORDS] or self._nouns[tool]
        telling: dict[int, float] = {}
        for thing in things[-2:]:
            for word in (*ideas(thing), thing):
                telling |= self._telling.get(word, {})
        return telling | returned if len(parts) > 1 else telling

    def _siblings(self, tool: int) -> dict[int, float]:
        """The tools that work on the same things, each with a strength to 1."""
        sharing = sorted((self._named[noun] for noun in self._nouns[tool]), key=len)
        nearby = range(max(tool - _NEARBY, 0), min(tool + _NEARBY + 1, len(self._specs)))
        candidates = {*nearby, *_nearest(tool, chain.from_iterable(sharing))} - {tool}
        rated = {at: self._likeness(tool, at) for at in sorted(candidates)}
        best = nlargest(_SIBLINGS, rated, key=rated.__getitem__)
        return {at: min(rated[at], 1.0) for at in best if rated[at] >= _ALIKE}

    def _likeness(self, one: int, other: int) -> float:
        if not (marks := self._marks[one] & self._marks[other]):
            return 0.0
        shared = self._weight(marks)
        cosine = shared / sqrt(self._sizes[one] * self._sizes[other])
        return cosine + _NEARBY_BONUS * (abs(one - other) <= _NEARBY)

    def _weight(self, marks: Iterable[str]) -> float:
        return fsum(map(self._rarity.__getitem__, marks))


def _nearest(tool: int, others: Iterable[int]) -> list[int]:
    """A bound on the work, where hundreds of tools share a word."""
    ordered = sorted({*others} - {tool})
    start = max(bisect(ordered, tool) - _CANDIDATES // 2, 0)
    return ordered[max(min(start, len(ordered) - _CANDIDATES), 0) :][:_CANDIDATES]


def _key(name: str) -> str:
    """The same for `orderId`, `order_id` and `order_ids`."""
    return " ".join(stems(name))


def _marks(tool: Fields) -> frozenset[str]:
    """What tools of one family have in common: words, and whole parameters."""
    said = stems(" ".join([tool.name, *tool.keywords, *tool.description]))[:_MAX_WORDS]
    parameters = tool.parameters[:_MAX_FIELDS]
    whole = (f":{text}" for text in (*parameters, *tool.notes[:_MAX_FIELDS]))
    return frozenset([*said, *stems(" ".join(parameters)), *whole])


def _walk(root: JsonObject | None, required: bool) -> Iterator[tuple[str, list[JsonObject]]]:
    """The first fields of a schema, outermost first: all of them, or only the required ones."""
    if root is None:
        return
    waiting = [schemas.branches([root], root)]
    for outer in waiting:
        branches = outer + schemas.branches(schemas.items(outer), root)
        needed = {name for branch in branches for name in branch.get("required", ())}
        for name, children in schemas.properties(branches).items():
            if name in needed or not required:
                waiting.append(schemas.branches(children, root))
                yield name, waiting[-1]
                if len(waiting) > _MAX_FIELDS:
                    return


def _is_general(name: Sequence[str], spec: ToolSpec) -> bool:
    """It has a verb and no noun for a name (`calculate`), and takes nothing but one free text."""
    taken = list(spec.schema.get("properties", {}).values())
    if len(name) != 1 or len(taken) != 1 or not spec.schema.get("required"):
        return False
    branches = schemas.branches(taken, spec.schema)
    return schemas.types(branches) == {"string"} and not any("enum" in b for b in branches)
