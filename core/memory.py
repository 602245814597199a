"""A thread's own values, which tools see as `ctx.state`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .values import JsonObject

HANDOFF = "$handoff"
"""While a person has the conversation, this key holds the name of the thread that they write to."""


@dataclass(frozen=True, slots=True)
class StateChange:
    """What one step did to its thread's state."""

    run_id: str
    """The run that it is stored and deleted with."""
    at: float
    """When, in Unix time."""
    changes: JsonObject
    """The new values. `None` removes a key."""


@dataclass(frozen=True, slots=True)
class Memory:
    """A thread's state. It is not the graph's `State`, which belongs to one run."""

    values: JsonObject = field(default_factory=dict)
    runs: Mapping[str, str] = field(default_factory=dict)
    """By key, the earlier run that set it, so that deleting that run reaches this copy."""

    @classmethod
    def after(cls, changes: Iterable[StateChange]) -> "Memory":
        memory = cls()
        for change in changes:
            memory = memory.changed(change.changes).handed_on(change.run_id)
        return memory

    @property
    def handoff(self) -> str | None:
        return self.values.get(HANDOFF)

    @property
    def state(self) -> JsonObject:
        """What the app's code may see."""
        return {key: value for key, value in self.values.items() if key != HANDOFF}

    def changed(self, changes: JsonObject) -> "Memory":
        """A change to `None` removes its key."""
        values = {key: value for key, value in (self.values | changes).items() if value is not None}
        return Memory(values, {key: run for key, run in self.runs.items() if key not in changes})

    def shared_with(self, other: "Memory") -> "Memory":
        return self.changed({k: None for k, v in self.values.items() if other.values.get(k) != v})

    def handed_on(self, run_id: str) -> "Memory":
        """As a later run gets it from this one."""
        return Memory(self.values, dict.fromkeys(self.values, run_id) | dict(self.runs))


NO_MEMORY = Memory()
