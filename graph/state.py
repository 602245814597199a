"""The graph's state: a run's `State`, to which each node adds the steps of its visit.

Callbacks are handed each node's input and output, which hold the user's words. So both are kept
behind a function, where a tracer's serializer does not look.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, TypedDict

from ..core.steps import NEW, State, Step, state_after


class Current:
    __slots__ = ("get",)

    def __init__(self, state: State = NEW) -> None:
        self.get: Callable[[], State] = lambda: state

    def __repr__(self) -> str:
        return self.get().status


class NewSteps:
    __slots__ = ("_describe", "get")

    def __init__(self, steps: Sequence[Step], describe: Callable[[], str]) -> None:
        self.get: Callable[[], Sequence[Step]] = lambda: steps
        self._describe = describe

    def __repr__(self) -> str:
        return self._describe()


def _applied(current: Current, steps: NewSteps) -> Current:
    return Current(state_after(steps.get(), current.get()))


class GraphState(TypedDict):
    state: Annotated[Current, _applied]
