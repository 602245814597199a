"""Choose the few tools and the history that the model sees."""

import asyncio
from functools import partial

from ..core.steps import State, Update
from ..core.templates import count
from ..runtime.session import Move, Session
from ..tools.catalog import PLAN_TOOL, SEARCH_TOOL


async def inject(state: State, session: Session) -> Move:
    app = session.app
    recall = state.recall if state.offered else await session.recall()
    update: Update = (
        {} if recall is state.recall else {"recall": recall, "untrusted": recall.untrusted}
    )
    if session.run.no_tools:
        return Move("llm_decide", "offered no tools", update)

    searches = [call for call in state.calls if call.tool == SEARCH_TOOL and call.status == "ok"]
    select = partial(
        app.selector.select,
        session.run.text,
        session.run.caller,
        recent=recall.recent,
        used=[*recall.used, *(call.tool for call in state.calls)],
        found=[tool["name"] for call in searches[-2:] for tool in call.result],
        kept=state.offered or recall.prefix.offered,
    )
    selection = await asyncio.to_thread(select) if app.selector.blocking else select()

    offered = [*selection.names]
    if app.plans and app.definitions.suppliers(selection.names):
        offered.append(PLAN_TOOL)
    if not selection.complete:
        offered.append(SEARCH_TOOL)
    update["offered"] = tuple(offered)
    return Move(
        "llm_decide",
        f"offered {count(len(selection.names), 'tool')}",
        update,
        scores=selection.scores,
    )
