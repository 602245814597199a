"""The calls of a run between two steps, while a plan is being checked or carried out."""

from collections.abc import Iterable

from ..core.calls import Call


class Ledger:
    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}
        """By id, as they stand now."""
        self.has_unsaved_effect = False
        """A side effect has ended since the last commit."""
        self._changed: dict[str, Call] = {}
        self._admitted: dict[str, Call] = {}

    def open(self, recorded: Iterable[Call]) -> None:
        self.calls = {call.id: call for call in recorded}

    def note(self, call: Call) -> None:
        self.calls[call.id] = self._changed[call.id] = call

    def note_effect(self) -> None:
        self.has_unsaved_effect = True

    def saved(self) -> None:
        self.has_unsaved_effect = False

    def if_cut_short(self, call: Call) -> None:
        """What to record of this call if the run stops before it is noted again."""
        self._changed[call.id] = call

    def take_changes(self) -> dict[str, Call]:
        """The calls that changed since this was last asked, for the next step."""
        changed, self._changed = self._changed, {}
        return changed

    def keep_admitted(self, call: Call) -> None:
        """Its arguments were final when the plan was validated, so need no second validation."""
        self._admitted[call.id] = call

    def take_admitted(self, id: str) -> Call | None:
        return self._admitted.pop(id, None)
