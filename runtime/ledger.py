"""The calls of a run between two steps, while a plan is being checked or carried out."""

from ..core.calls import Call
from ..core.memory import Memory
from ..core.steps import NEW, State
from ..core.values import JsonObject


class Ledger:
    """Where the scheduler notes calls. The session takes the changed ones into its next step."""

    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}
        """By id, as they stand now."""
        self.has_unsaved_effect = False
        """A side effect has ended since the last commit."""
        self._changed: dict[str, Call] = {}
        self._admitted: dict[str, Call] = {}
        self._state = NEW
        self._state_changes: dict[str, Call] = {}

    def open(self, state: State) -> None:
        self.calls = {call.id: call for call in state.calls}
        self._state, self._state_changes = state, {}

    def note(self, call: Call) -> None:
        self.calls[call.id] = call
        self.if_cut_short(call)

    @property
    def state_changes(self) -> JsonObject:
        """What this visit's calls did to the thread's state, in the order of the plan."""
        order = {step.id: n for n, step in enumerate(self._state.plan.calls)}

        def position(call: Call) -> tuple[int, int]:
            return order.get((call.at, *call.at.parents)[-1].step, 0), call.at.index or 0

        changed = sorted(self._state_changes.values(), key=position)
        return {key: value for call in changed for key, value in call.changes.items()}

    @property
    def memory(self) -> Memory:
        memory = self._state.memory
        return memory.changed(self.state_changes) if self._state_changes else memory

    def note_effect(self) -> None:
        self.has_unsaved_effect = True

    def saved(self) -> None:
        self.has_unsaved_effect = False

    def if_cut_short(self, call: Call) -> None:
        """What to record of this call if the run stops before it is noted again."""
        self._changed[call.id] = call
        if call.changes:
            self._state_changes[call.id] = call

    def take_changes(self) -> dict[str, Call]:
        """The calls that changed since this was last asked, for the next step."""
        changed, self._changed = self._changed, {}
        return changed

    def keep_admitted(self, call: Call) -> None:
        """Its arguments were final when the plan was validated, so need no second validation."""
        self._admitted[call.id] = call

    def take_admitted(self, id: str) -> Call | None:
        return self._admitted.pop(id, None)
