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
    from .ranking import Ranking, Votes

_MIN_OTHERS = 3
_MATCHES = 8
"""How many of the best matches a fresh selection holds. The rest are tools that go with them."""
_FIRST_SHARE = 0.8
"""A fresh selection fills at most this share of the places, so that it has room to grow."""
_FIRST_SUPPLIERS = 2
"""How many suppliers of the best match come before the weaker matches."""
_GAIN = 8
_GAIN_MATCHES = 4
"""A thread that lacks a tool gains up to `_GAIN` more, of which this many are matches."""
_DEPTH = 24
"""How far down the ranking to look for tools that fit the token budget."""


@dataclass(frozen=True, slots=True)
class Selection:
    """The tools that the model is offered for one request."""

    names: tuple[str, ...]
    """Core tools, then the others in catalog order, then those that the thread gained."""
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
    """How many tools may be offered besides the core ones."""
    whole: Selection | None
    """The answer to every request, if all of it fits."""
    mask: Callable[[], "Scores"]
    """`allowed` as an array, made when first needed."""

    @property
    def search_places(self) -> int:
        """Search results take places from the others, but not from the best few."""
        return max(self.places - _MIN_OTHERS, (self.places + 1) // 2)


class Selector:
    """Chooses among `specs` for each request. Safe to share between threads.

    It offers at most `max_tools` tools, and aims for at most `max_tokens` tokens, as `tokens_of`
    counts them for a tool's name. With `embeddings`, it ranks by meaning as well as by words.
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
        kept: Sequence[str] = (),
    ) -> Selection:
        """The tools to offer `caller` for the request `text`.

        `recent` turns, `used` tools and tools `found` by searches are oldest first. `kept` is what
        the thread was offered last. Any change to it costs the provider's cache of the whole
        conversation, so it stands until a tool is clearly missing.
        """
        view = self._view(caller)
        if view.whole is not None:
            return view.whole
        held = [at for at in self._usable(kept, view) if at not in view.core]
        searched = [at for at in self._usable(found, view) if at not in view.core]
        searched = searched[-view.search_places :]
        ranked = self._ranking.rank(
            text, view.mask(), len(view.core) + _DEPTH, recent, self._usable(used, view), held
        )
        needed = [*dict.fromkeys(at for at in (*searched, *ranked.missing) if at not in view.core)]
        needed = needed[: view.places]
        if not held:
            held = self._afresh(needed, ranked.votes, view)
        elif len(held) > view.places or not set(needed) <= set(held):
            held = self._grown(held, needed, ranked.votes, view)
        offered = (*view.core, *held)
        scores = {self._specs[at].name: round(ranked.votes.get(at, 0.0), 3) for at in offered}
        return Selection(tuple(scores), scores, complete=len(scores) == len(view.allowed))

    def search(self, query: str, caller: Caller, limit: int) -> list[str]:
        """Up to `limit` of `caller`'s tools that match `query`, best first, within the budget."""
        view = self._view(caller)
        if not view.allowed or limit < 1:
            return []
        if view.whole is None:
            limit = min(limit, view.search_places)
        named = self._usable([query.strip()], view)
        matches = dict.fromkeys(chain(named, self._ranking.rank(query, view.mask(), limit).votes))
        return [self._specs[at].name for at in self._fitting(matches, limit, self._max_tokens)]

    @cached_property
    def by_words(self) -> "Selector":
        """The same without its embeddings."""
        return Selector(
            self._specs,
            embeddings=None,
            max_tools=self._max_tools,
            max_tokens=self._max_tokens,
            tokens_of=self._tokens_of,
        )

    def _wanted(self, needed: list[int], votes: "Votes", view: _View, matches: int) -> list[int]:
        """Beside what is needed, best first: the best `matches`, and what goes with them."""
        best = list(islice((at for at in votes if at not in view.core), matches))
        suppliers = self._ranking.sure_suppliers(best[0])[:_FIRST_SUPPLIERS] if best else []
        wanted = [*best[:_MIN_OTHERS], *suppliers, *best[_MIN_OTHERS:]]
        if view.places > matches:
            wanted += self._ranking.companions(votes, needed, view.mask())
        skipped = {*needed, *view.core}
        return [at for at in dict.fromkeys(wanted) if at in view.allowed and at not in skipped]

    def _afresh(self, needed: list[int], votes: "Votes", view: _View) -> list[int]:
        """A selection that leaves room to grow."""
        wanted = self._wanted(needed, votes, view, _MATCHES)
        size = min(len(needed) + len(wanted), int(view.places * _FIRST_SHARE))
        places = min(max(size, _MATCHES, len(needed) + _MIN_OTHERS), view.places) - len(needed)
        # Where too few tools match, the first in the catalog fill the places.
        ranked = dict.fromkeys(chain(wanted, votes, islice(view.allowed, len(view.core) + _DEPTH)))
        candidates = (at for at in ranked if at not in view.core and at not in needed)
        tokens = self._max_tokens - self._tokens([*view.core, *needed])
        return sorted([*needed, *self._fitting(candidates, places, tokens)])

    def _grown(self, held: list[int], needed: list[int], votes: "Votes", view: _View) -> list[int]:
        """`held` with what is needed and several more. If it is full, a fresh selection."""
        grown = [*dict.fromkeys([*held, *needed])]
        places = view.places - len(grown)
        tokens = self._max_tokens - self._tokens([*view.core, *grown])
        if places < 0 or tokens < 0:
            return self._afresh(needed, votes, view)
        more = (
            at
            for at in self._wanted(needed, votes, view, _GAIN_MATCHES)
            if at not in grown and self._tokens([at]) <= tokens
        )
        return grown + self._fitting(more, min(places, _GAIN), tokens)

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
        places = max(self._max_tools - len(core), 1)  # or no other tool could ever be called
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
        for at in candidates if places else ():
            cost = self._tokens_of(self._specs[at].name)
            if cost <= tokens or not taken:
                taken.append(at)
                tokens -= cost
            if len(taken) == places or tokens <= 0:
                break
        return taken
