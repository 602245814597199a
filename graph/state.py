"""The graph's state: a run's `State`, to which each node adds the steps of its visit."""

from collections.abc import Callable, Sequence
from typing import Annotated, TypedDict

from langgraph.types import TracePolicy, omit_payload

from ..core.steps import State, Step, state_after


class NewSteps:
    """An update to the state. It is no dataclass, so that a tracer gets only its `repr`."""

    __slots__ = ("_content", "_summary", "apply_to")

    def __init__(self, steps: Sequence[Step], content: Callable[[], str] | None = None) -> None:
        self.apply_to: Callable[[State], State] = lambda state: state_after(steps, state)
        self._summary = steps[-1].reason if steps else "a new request"
        self._content = content

    def __repr__(self) -> str:
        return f"{self._summary}: {self._content()}" if self._content else self._summary


def _applied(state: State, steps: NewSteps) -> State:
    return steps.apply_to(state)


class GraphState(TypedDict):
    state: Annotated[State, _applied]


PRIVATE = TracePolicy(process_inputs=omit_payload)
"""The state holds the user's words, so tracers are not given a node's input."""
