"""The graph. Every request goes through it: new, streamed, resumed or replayed."""

from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from functools import cache
from typing import Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command

from ..core.steps import Next, Node, State
from ..execution.call import save_outcome
from ..nodes.approve import approve
from ..nodes.execute import execute
from ..nodes.inject import inject
from ..nodes.llm_decide import llm_decide
from ..nodes.reinject import reinject
from ..nodes.rule_match import rule_match
from ..nodes.validate import validate
from ..runtime.session import Move, Session

Job = Callable[[Session], Awaitable[Move]]

NODES: dict[Node, tuple[Job, tuple[Next, ...]]] = {
    "rule_match": (rule_match, ("validate", "inject", "end")),
    "inject": (inject, ("llm_decide",)),
    "llm_decide": (llm_decide, ("validate", "llm_decide", "end")),
    "validate": (validate, ("execute", "reinject")),
    "execute": (execute, ("approve", "reinject")),
    "approve": (approve, ("execute", "end")),
    "reinject": (reinject, ("llm_decide", "inject", "end")),
}


current: ContextVar[Session] = ContextVar("toolrail_session")
"""The run that the graph is working on. Its services and credentials stay out of the state."""


class GraphState(TypedDict):
    state: State


@cache
def compiled() -> CompiledStateGraph[GraphState, None, GraphState, GraphState]:
    graph = StateGraph(GraphState)
    for name, (_, edges) in NODES.items():
        destinations = tuple(END if edge == "end" else edge for edge in edges)
        graph.add_node(name, as_step(name), destinations=destinations)
    graph.add_edge(START, "rule_match")
    return graph.compile(checkpointer=False, name="toolrail")


def as_step(name: Node) -> Callable[..., Awaitable[Command[Any]]]:
    """The one wrapper around each node: it opens the span and adds the step."""
    job = NODES[name][0]

    async def visit(_: GraphState) -> Command[Any]:
        session = current.get()
        observer, began = session.app.observer, session.begin_step()
        with observer.spans.node(name) as span:
            span.stepped(session.add_step(name, await job(session)))
            if session.outcome_unsaved:
                await save_outcome(session)
        observer.metrics.visited(session.run, name, session.seconds - began)
        going_on = session.state.status == "running"
        return Command(goto=session.next if going_on else END, update={"state": session.state})

    return visit
