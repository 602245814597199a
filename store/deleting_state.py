"""What deleting a run does to the copies of its state that later runs hold."""

from collections.abc import Collection
from dataclasses import replace

from ..core.calls import Call
from ..core.runs import Record
from ..core.steps import Step, with_each_call


def without_state_of(record: Record, deleted: Collection[str]) -> Record:
    """Removes the state values that these runs set, and all candidates for "it", since those do
    not say which run they came from."""
    memories = [step.update["memory"] for step in record.steps if "memory" in step.update]
    gone = [m.values[key] for m in memories for key, run in m.runs.items() if run in deleted]

    def without_basis(call: Call) -> Call:
        return replace(call, basis={k: None if v in gone else v for k, v in call.basis.items()})

    def cleaned(step: Step) -> Step:
        if memory := step.update.get("memory"):
            lost = {key: None for key, run in memory.runs.items() if run in deleted}
            step = replace(step, update={**step.update, "memory": memory.changed(lost)})
        return with_each_call(step, without_basis)

    used = {name for call in record.state.calls for name in call.referred}
    referents = {name: each for name, each in record.run.referents.items() if name in used}
    steps = tuple(map(cleaned, record.steps)) if gone else record.steps
    return Record(replace(record.run, referents=referents), steps)
