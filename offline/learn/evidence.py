"""What a rule did on requests that it was not built from. Sets of requests are bits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from ...rules.engine.automaton import members
from .frames import Frame
from .values import MIN_CALLERS

TOLERANCE = 0.01
_FORGIVE_ONE = 15
"""With this many right calls, one wrong call is forgiven: the traffic itself may be wrong."""


@dataclass(frozen=True, slots=True)
class Evidence:
    """The requests that a rule got right, and those that it got wrong."""

    right: int = 0
    wrong: int = 0

    def __or__(self, other: "Evidence") -> "Evidence":
        return Evidence(self.right | other.right, self.wrong | other.wrong)

    def __and__(self, requests: int) -> "Evidence":
        return Evidence(self.right & requests, self.wrong & requests)

    def __sub__(self, other: "Evidence") -> "Evidence":
        return self & ~other.requests

    @classmethod
    def of(cls, index: int, right: bool) -> "Evidence":
        return cls(right=1 << index) if right else cls(wrong=1 << index)

    @property
    def requests(self) -> int:
        return self.right | self.wrong

    @property
    def support(self) -> int:
        return self.requests.bit_count()

    @property
    def agreement(self) -> float:
        return 1 - self.wrong.bit_count() / max(self.support, 1)

    def holds(self, least: int) -> bool:
        """Whether at least `least` calls were right, and next to none wrong."""
        right = self.right.bit_count()
        return right >= least and self.wrong.bit_count() <= TOLERANCE * right + (
            right >= _FORGIVE_ONE
        )

    def is_shared(self, frames: Sequence[Frame]) -> bool:
        """Whether the requests that it got right came from several callers."""
        callers = set()
        for index in members(self.right):
            callers.add(frames[index].caller)
            if len(callers) >= MIN_CALLERS:
                return True
        return False


def together(some: Iterable[Evidence]) -> Evidence:
    """The evidence of several rules as one."""
    return reduce(or_, some, Evidence())
