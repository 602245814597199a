"""Choosing the few tools that the model sees."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from types import MappingProxyType
from typing import TYPE_CHECKING

from ...core.caller import Caller
from ...core.spec import ToolSpec

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings

    from .lexical import Scores
    from .ranking import Ranking

_MIN_OTHERS = 3
_CANDIDATES_PER_PLACE = 3
"""How far down the ranking to look for tools that fit the token budget."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The tools that the model is offered for one request."""

    names: tuple[str, ...]
    """Core tools, then the others, each in catalog order: equal sets give equal prompts."""
    scores: Mapping[str, float]
    """Higher is better. Where all tools fit, nothing is ranked and each scores 1."""
    complete: bool
    """Every tool that this caller may use is offered."""


@dataclass(frozen=True)
class _View:
    """The catalog as callers with certain scopes see it. Tools are known by their position."""

    allowed: Collection[int]
    core: tuple[int, ...]
    places: int
    """For tools that are not core."""
    whole: Selection | None
    """The answer to every request, if all of it fits."""
    mask: Callable[[], "Scores"]
    """`allowed` as an array, made when first needed."""


class Selector:
    """Chooses among `specs` for each request. Safe to share between threads.

    It aims for at most `max_tools` tools and `max_tokens` tokens, as `tokens_of` counts them for
    a tool's name. With `embeddings`, it ranks by meaning as well as by words.
    """

    def __init__(
        self,
        specs: Sequence[ToolSpec],
        *,
        embeddings: "Embeddings | str | bool | None",
        max_tools: int,
        max_tokens: int,
        tokens_of: Callable[[str], int],
    ) -> None:
        self._specs = sorted(specs, key=lambda spec: not spec.core)
        self._position = {spec.name: at for at, spec in enumerate(self._specs)}
        self._embeddings = None if embeddings is False else embeddings
        self._max_tools = max_tools
        self._max_tokens = max_tokens
        self._tokens_of = tokens_of
        self._view_for_scopes = lru_cache(maxsize=128)(self._make_view)
        self._scopes = frozenset(scope for spec in specs for scope in spec.scopes)
        self.blocking = self._embeddings is not None
        """Whether `select` and `search` may wait, and so belong on a thread."""
        if self.blocking or len(specs) > max_tools:
            _ = self._ranking  # so that no request pays for the index, or meets its errors

    def select(
        self,
        text: str,
        caller: Caller,
        *,
        recent: Sequence[str] = (),
        used: Sequence[str] = (),
        found: Sequence[str] = (),
    ) -> Selection:
        """The tools to offer `caller` for the request `text`.

        `recent` turns and `used` tools are oldest first. `found` tools are always offered.
        """
        view = self._view(caller)
        if view.whole is not None:
            return view.whole
        chosen = {*view.core, *self._usable(found, view)}
        # Search results take places from the others, but never from the best few.
        places = max(view.places - len(chosen) + len(view.core), min(_MIN_OTHERS, view.places))
        depth = len(chosen) + places * _CANDIDATES_PER_PLACE
        votes = self._ranking.rank(text, view.mask(), depth, recent, self._usable(used, view))
        # Where too few tools match, the first in the catalog fill the places.
        ranked = dict.fromkeys(chain(votes, islice(view.allowed, depth)))
        candidates = [at for at in ranked if at not in chosen]
        chosen.update(self._fitting(candidates, places, self._max_tokens - self._tokens(chosen)))
        scores = {self._specs[at].name: round(votes.get(at, 0.0), 3) for at in sorted(chosen)}
        return Selection(tuple(scores), scores, complete=len(chosen) == len(view.allowed))

    def search(self, query: str, caller: Caller, limit: int) -> list[str]:
        """Up to `limit` of `caller`'s tools that match `query`, best first, within the budget."""
        view = self._view(caller)
        if not view.allowed or limit < 1:
            return []
        named = self._usable([query.strip()], view)
        matches = dict.fromkeys(chain(named, self._ranking.rank(query, view.mask(), limit)))
        return [self._specs[at].name for at in self._fitting(matches, limit, self._max_tokens)]

    @cached_property
    def _ranking(self) -> "Ranking":
        from .ranking import Ranking  # with numpy, which a small catalog never needs

        return Ranking(self._specs, self._embeddings)

    def _view(self, caller: Caller) -> _View:
        return self._view_for_scopes(self._scopes.intersection(caller.scopes))

    def _make_view(self, scopes: frozenset[str]) -> _View:
        caller = Caller("any", scopes=scopes)
        allowed = dict.fromkeys(at for at, spec in enumerate(self._specs) if spec.allows(caller))
        core = tuple(at for at in allowed if self._specs[at].core)
        places = max(self._max_tools - len(core), min(_MIN_OTHERS, self._max_tools))
        whole = None
        others = len(allowed) - len(core)
        if not others or (others <= places and self._tokens(allowed) <= self._max_tokens):
            scores = {self._specs[at].name: 1.0 for at in allowed}
            whole = Selection(tuple(scores), MappingProxyType(scores), complete=True)
        return _View(allowed, core, places, whole, cache(lambda: self._ranking.mask(allowed)))

    def _usable(self, names: Sequence[str], view: _View) -> list[int]:
        return [at for name in names if (at := self._position.get(name, -1)) in view.allowed]

    def _tokens(self, tools: Iterable[int]) -> int:
        return sum(self._tokens_of(self._specs[at].name) for at in tools)

    def _fitting(self, candidates: Iterable[int], places: int, tokens: int) -> list[int]:
        """The best is taken whatever it costs, or a large tool could never be called."""
        taken: list[int] = []
        for at in candidates:
            cost = self._tokens_of(self._specs[at].name)
            if cost <= tokens or not taken:
                taken.append(at)
                tokens -= cost
            if len(taken) == places or tokens <= 0:
                break
        return taken
