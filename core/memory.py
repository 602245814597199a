"""A thread's own values, which tools see as `ctx.state`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

from .messages import Turn
from .values import JsonObject

HANDOFF = "$handoff"
"""While a person has the conversation, this key holds the name of the thread that they write to."""


@dataclass(frozen=True, slots=True)
class Memory:
    values: JsonObject = field(default_factory=dict)
    runs: Mapping[str, str] = field(default_factory=dict)
    """By key, the earlier run that set it, so that deleting that run reaches this copy."""

    @classmethod
    def after(cls, changes: Iterable[Turn]) -> "Memory":
        memory = cls()
        for turn in changes:
            memory = memory.changed(turn.changes).handed_on(turn.run_id)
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


def without_overwritten(changes: Iterable[Turn], deleted: Collection[str]) -> list[Turn]:
    """Those of a thread's changes that must lose keys, or deleting these runs would bring back
    what they replaced, such as an earlier login."""
    gone: set[str] = set()
    shorter = []
    for turn in reversed([*changes]):
        if turn.run_id in deleted:
            gone.update(turn.changes)
        elif not gone.isdisjoint(turn.changes):
            shorter.append(
                replace(turn, changes=turn.changes | dict.fromkeys(gone & {*turn.changes}))
            )
    return shorter


def state_key(thread_key: str) -> str:
    """Changes are stored as turns under this key, so that each is deleted with its run."""
    return f"{thread_key}:state"
