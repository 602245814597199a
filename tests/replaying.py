"""Every run that a test records in this process must keep to the graph's edges, and replay as the
same when the test ends.

A test that changes its app on purpose opts out with `@pytest.mark.no_replay`.
"""

from dataclasses import replace

import pytest

from toolrail.core.codec import decode, encode
from toolrail.core.loops import bridge
from toolrail.core.runs import Record
from toolrail.core.secrets import storable
from toolrail.graph.build import NODES
from toolrail.llm.providers.models import Models
from toolrail.offline.replay import replay
from toolrail.runtime.journal import Journal
from toolrail.store.memory import MemoryStore
from toolrail.tools.calling.guard import Guard


@pytest.fixture(autouse=True)
def every_run_replays(request):
    # The same test on the memory store records the same runs.
    store = getattr(request.node, "callspec", None) and request.node.callspec.params.get(
        "any_store"
    )
    if request.node.get_closest_marker("no_replay") or store in ("sqlite", "postgresql"):
        yield
        return
    recorded, save = {}, Journal.save

    async def save_and_keep(journal, run, steps, **options):
        kept = (journal._app, Record(run, tuple(steps)))
        await save(journal, run, steps, **options)
        if journal._app.observer.logs:  # a replay is not replayed in its turn
            recorded[run.id, run.seed] = kept

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Journal, "save", save_and_keep)
        yield
    if recorded and (problems := bridge.run(_problems(list(recorded.values())))):
        pytest.fail(f"{len(problems)} of {len(recorded)} runs: {problems[0]}", pytrace=False)


async def _problems(recorded):
    problems = []

    async def unreachable(*_, **__):
        problems.append("A replay reached for a model or a tool.")
        raise AssertionError(problems[-1])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Models, "ask", unreachable)
        patch.setattr(Guard, "call", unreachable)
        for app, record in recorded:
            problems += _moves_off_the_graph(record)
            run = replace(record.run, caller=storable(record.run.caller))
            as_stored = decode(Record, encode(Record(run, record.steps)))
            app = replace(app, store=MemoryStore(), context=unreachable, on_pause=unreachable)
            if not (compared := await replay(app, as_stored)).same:
                problems.append(f"The replay of {record.run.text[:80]!r} {compared}")
    return problems


def _moves_off_the_graph(record):
    """LangGraph draws the edges that a node declares, but follows any."""
    return [
        f"The graph has no edge from {step.node} to {step.next}."
        for step in record.steps
        if step.kind == "visit"
        and step.update.get("status") != "paused"
        and step.next not in NODES[step.node][1]
    ]
