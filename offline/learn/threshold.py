"""The lowest score at which a router, together with the rules, keeps the stated agreement."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import beta

from ...core.rates import DOUBT
from ...rules.router.tagger import Floats
from .report import Point
from .trials import Trials

_JOINED = 0.012
"""The largest share of joined pairs of requests that the router may take."""
_FLOOR, _STRAYS = 0.62, 0.1
"""While its coverage is at most `_FLOOR`, the router may take up to `_STRAYS` of the strays.
A stray is a request for a tool that the traffic never called."""
_SOME_STRAYS = 0.03
"""At least this share of future requests is assumed to be strays."""
_LOWEST = 0.3
"""The lowest threshold. Without one, a few odd requests in regular traffic would lower it to 0."""
_SHOWN = 10


@dataclass(frozen=True)
class Ruled:
    """What the acting rules did."""

    taken: Collection[int]
    """The samples that they matched."""
    share: float
    """Their share of the requests that were held out from them."""
    right: int
    wrong: int


class Curve:
    """Coverage and agreement of rules and router together, at every threshold."""

    def __init__(self, trials: Trials, ruled: Ruled, usable: float) -> None:
        """`usable` is the share of the traffic that is for tools that the router may call."""
        left = [n for n, each in enumerate(trials.real) if each.index not in ruled.taken]
        left.sort(key=lambda n: -trials.scores[n])
        scores = trials.scores[left]
        right = np.cumsum([trials.real[n].is_right for n in left])
        is_last = np.diff(scores, append=-1) < 0  # a threshold takes equal scores or none of them
        self.thresholds, right, taken = scores[is_last], right[is_last], np.flatnonzero(is_last) + 1
        # Rules match more of the requests that they were learned from than of new ones.
        self._routed = taken * (1 - ruled.share) / max(len(trials.asked.difference(ruled.taken)), 1)
        self.coverage = ruled.share + self._routed
        self._own = right / taken
        part, matched = self._routed / np.maximum(self.coverage, 1e-9), ruled.right + ruled.wrong
        theirs = ruled.right / max(matched, 1)
        self._agreement = part * self._own + (1 - part) * theirs
        # The two are measured on different numbers of requests, so their margins add in squares.
        self._bound = self._agreement - np.hypot(
            part * (self._own - _bound(right, taken)),
            (1 - part) * (theirs - _bound(np.array(ruled.right), np.array(matched))),
        )
        strays = trials.strays_taken(self.thresholds)
        # Strays would be among what is passed on, so that share stands for how many there may be.
        expected = np.maximum(1 - self.coverage, _SOME_STRAYS)
        self._with_strays = self._agreement - strays * expected / self.coverage
        # Where tools are much alike, allowing for that would leave little to take.
        self._is_modest = (self.coverage <= _FLOOR * usable) & (strays <= _STRAYS)
        self._keeps_apart = trials.joined_taken(self.thresholds) <= _JOINED

    def best(self, agreement: float) -> Point | None:
        holds = self._keeps_apart & (self._bound >= agreement) & (self._own >= agreement)
        holds &= self._is_modest | (self._with_strays >= agreement)
        holds &= self.thresholds >= _LOWEST
        return self._point(int(np.flatnonzero(holds)[-1])) if holds.any() else None

    def points(self) -> list[Point]:
        places = np.linspace(0, len(self.thresholds) - 1, _SHOWN + 1)[1:].astype(int)
        return [self._point(at) for at in dict.fromkeys(places.tolist()) if len(self.thresholds)]

    def _point(self, at: int) -> Point:
        columns = self.thresholds, self.coverage, self._agreement, self._bound, self._routed
        return Point(*(float(column[at]) for column in columns))


def _bound(right: NDArray[np.int_], total: NDArray[np.int_]) -> Floats:
    """`core.rates.lower_bound`, for many counts at once."""
    bounds: Floats = np.nan_to_num(beta.ppf(DOUBT, right, total - right + 1))
    return bounds
