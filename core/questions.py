"""Whatever a paused run waits for."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .calls import Call
from .steps import State, Step, state_after


@dataclass(frozen=True, slots=True)
class Question:
    """An open question, with what a widget needs to show it."""

    id: str
    """Names this question and no later one of the same run."""
    run_id: str
    kind: Literal["confirmation", "approval"]
    """A `confirmation` is for the requester, and an `approval` for a holder of its scope."""
    text: str
    calls: tuple[Call, ...]
    """Those that it is about."""
    step: int
    """The index of the step that paused for it."""

    @property
    def is_for_requester(self) -> bool:
        return self.kind != "approval"


def question_at(run_id: str, state: State, steps: Sequence[Step]) -> Question | None:
    """The open question of a run that is in this state after these steps."""
    if state.status != "paused":
        return None
    step = max(each.index for each in steps if each.update.get("status") == "paused")
    waiting = tuple(call for call in state.calls if call.awaited)
    own = tuple(call for call in waiting if call.awaited and call.awaited.scope is None)
    kind: Literal["confirmation", "approval"] = "confirmation" if own else "approval"
    return Question(f"{run_id}-{step}", run_id, kind, state.answer, own or waiting, step)


def questions_in(run_id: str, steps: Sequence[Step]) -> list[Question]:
    """Every question that a run has paused for, in order."""
    pauses = (steps[: step.index + 1] for step in steps if step.update.get("status") == "paused")
    found = (question_at(run_id, state_after(until), until) for until in pauses)
    return [question for question in found if question]
