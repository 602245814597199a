"""Finding, in the store, an earlier try of the same side effect whose outcome is in doubt."""

import asyncio
import sys

from ..core.calls import Call
from ..core.runs import Run
from ..store.base import Query
from .app import App


async def same_call_in_doubt(app: App, call: Call) -> Call | None:
    """The same call by the same caller whose outcome is lost, if there is one."""
    while True:
        twins = await app.store.open_effects(call.effect or "")
        twins = [twin for twin in twins if twin.call_id != call.id]
        for twin in twins:
            if twin.lost and (record := await app.store.get(twin.run_id)):
                return record.state.call(twin.call_id)
        # One that runs in another process may have died with it: its lease will tell.
        if all(twin.run_id in app.leases.running for twin in twins):
            return None
        await asyncio.sleep(0.05)


async def is_half_done(app: App, run: Run, workflow: Call) -> bool:
    """Whether the same workflow stopped at a step in doubt, and starting it again could repeat an
    effect."""
    in_doubt = Query(tenant=run.caller.tenant, caller=run.caller.id, call_status="unknown")
    for other in await app.store.find(in_doubt, sys.maxsize):
        if other.id != run.id and (record := await app.store.get(other.id)):
            calls = record.state.calls
            same = [call for call in calls if call.effect == workflow.effect]
            steps = [
                call
                for call in calls
                if call.within == workflow.effect
                or (call.effect and any(f.holds(call) for f in same))
            ]
            lost = [call for call in steps if call.status in ("unknown", "running")]
            repeatable = all(tool and tool.idempotent for tool in map(app.catalog.of, lost))
            if lost and (not repeatable or any(call.status == "ok" for call in steps)):
                return True
    return False


async def done_since(app: App, run: Run, call: Call) -> Call | None:
    """The same side effect, if a later run of the same caller has made it."""
    query = Query(tenant=run.caller.tenant, caller=run.caller.id, tool=call.tool, since=run.started)
    for other in await app.store.find(query, sys.maxsize):
        if other.id != run.id and not other.parent and (record := await app.store.get(other.id)):
            for made in record.state.calls:
                if made.effect == call.effect and made.status == "ok":
                    return made
    return None
