"""Running the compiled graph, at as little cost as LangGraph allows."""

from functools import cache
from typing import Any, NoReturn

from langchain_core.runnables import Runnable
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langgraph.pregel import Pregel

from ..core.steps import Node
from ..graph.build import NODES, GraphState, as_step, compiled, current
from ..runtime.session import Session


async def run_graph(session: Session) -> None:
    """From where the run stands, until it ends or pauses."""
    if (node := session.next) == "end":
        return
    graph, trigger = _entered_at(node)
    limits = session.app.limits
    config = RunnableConfig(recursion_limit=10 * limits.max_model_calls + 4 * limits.max_calls)
    # Inside a node of the user's own graph, its config would make this a subgraph of that one.
    inherited, outer = var_child_runnable_config.set(None), current.set(session)
    try:
        start = {"state": session.state, trigger: None}
        async for _ in graph.astream(start, config, stream_mode=[]):
            pass
    finally:
        current.reset(outer)
        var_child_runnable_config.reset(inherited)


@cache
def _entered_at(entry: Node) -> tuple[Pregel[Any, Any, Any, Any], str]:
    """The graph with this node's trigger as an input, and that trigger."""
    graph = compiled()
    nodes = {name: graph.nodes[name].copy({"bound": _Plain(name), "writers": []}) for name in NODES}
    trigger = nodes[entry].triggers[0]
    return graph.copy({"nodes": nodes, "input_channels": ["state", trigger]}), trigger


class _Plain(Runnable[GraphState, None]):
    """A node and its writers, without the callback run and the task that LangGraph gives each.

    Those take a third of a graph's time, and the node has a span and a step of its own.
    """

    def __init__(self, name: Node) -> None:
        self._visit = as_step(name)
        self._writers = compiled().nodes[name].writers

    async def ainvoke(
        self, input: GraphState, config: RunnableConfig | None = None, **_: Any
    ) -> None:
        command = await self._visit(input)
        for writer in self._writers:
            await writer.ainvoke(command, config)

    def invoke(self, input: GraphState, config: RunnableConfig | None = None, **_: Any) -> NoReturn:
        raise TypeError("The graph runs on an event loop.")
