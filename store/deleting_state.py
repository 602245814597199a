"""What deleting a run does to the copies of its state that later runs hold."""

from collections.abc import Collection
from dataclasses import replace

from ..core.memory import Memory
from ..core.runs import Record
from ..core.steps import Step


def without_state_of(record: Record, deleted: Collection[str]) -> Record:
    """The values that these runs set go. So do the candidates for "it", which name no run."""
    memories = [step.update["memory"] for step in record.steps if "memory" in step.update]
    gone = [m.values[key] for m in memories for key, run in m.runs.items() if run in deleted]

    def cleaned(step: Step) -> Step:
        update = step.update.copy()
        if memory := update.get("memory"):
            runs = {key: run for key, run in memory.runs.items() if run not in deleted}
            kept = (key for key in memory.values if key in runs or key not in memory.runs)
            update["memory"] = Memory({key: memory.values[key] for key in kept}, runs)
        if "calls" in update:
            update["calls"] = tuple(
                replace(call, basis={k: None if v in gone else v for k, v in call.basis.items()})
                for call in update["calls"]
            )
        return replace(step, update=update)

    used = {name for call in record.state.calls for name in call.referred}
    referents = {name: each for name, each in record.run.referents.items() if name in used}
    steps = tuple(map(cleaned, record.steps)) if gone else record.steps
    return Record(replace(record.run, referents=referents), steps)
