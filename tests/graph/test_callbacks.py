"""The graph is a real one: LangChain's callbacks and a parent's stream see what happens in it."""

from typing import TypedDict

import pytest
from langchain_core.tracers.context import collect_runs
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from toolrail import Rail, Rule, tool
from toolrail.testing import ScriptedModel, call

ROUND_TRIP = ["rule_match", "inject", "llm_decide", "validate", "execute", "reinject", "llm_decide"]


@tool(read_only=True, secret=["pin"])
def balance(account: str, pin: str) -> str:
    """Look up a balance."""
    return "eleventy"


def bank(**options):
    return Rail(
        [balance],
        model=ScriptedModel(call("balance", account="zebra", pin="4821357"), "It is eleventy."),
        **options,
    )


def parent(node):
    return StateGraph(MessagesState).add_node("assistant", node).add_edge(START, "assistant")


def flattened(runs):
    return [each for run in runs for each in (run, *flattened(run.child_runs))]


def ours(runs):
    (root,) = [
        r
        for r in flattened(runs)
        if r.name == "toolrail" and r.child_runs and r.child_runs[0].name == "rule_match"
    ]
    return flattened([root])


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_a_tracer_sees_each_node_and_call_and_content_only_if_it_is_captured(capture, nested):
    rail, text = bank(capture_content=capture), "how much has zebra, pin 4821357"
    with collect_runs() as tracer:
        if nested:
            parent(rail.as_node()).compile().invoke({"messages": [text]})
        else:
            rail.invoke(text)
    runs = ours(tracer.traced_runs)
    assert [run.name for run in runs[0].child_runs] == ROUND_TRIP
    calls = [run.name for run in flattened(tracer.traced_runs) if run.run_type != "chain"]
    assert calls == ["scripted", "balance", "scripted"]
    recorded = repr([(run.inputs, run.outputs, run.error, run.events) for run in runs])
    assert ("zebra" in recorded, "eleventy" in recorded) == (capture, capture)
    assert "4821357" not in recorded


async def test_events_and_errors_hold_no_content():
    def instructions(caller):
        raise ValueError("zebra")

    events = parent(bank().as_node()).compile().astream_events({"messages": ["how much"]})
    inner = [e async for e in events if e["metadata"].get("langgraph_node") in ROUND_TRIP]
    assert inner
    assert "zebra" not in repr(inner)
    with collect_runs() as tracer:
        assert (await bank(instructions=instructions).ainvoke("how much")).error == "internal"
    assert "zebra" not in repr([run.error for run in ours(tracer.traced_runs)])


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_the_parents_messages_stream_gets_the_tokens_once(saver):
    graph, config = parent(bank().as_node()).compile(saver), {"configurable": {"thread_id": "1"}}
    chunks = list(graph.stream({"messages": ["how much"]}, config, stream_mode="messages"))
    assert [message.text for message, _ in chunks] == ["It", " is", " eleventy."]
    assert {metadata["langgraph_node"] for _, metadata in chunks} == {"assistant"}


def test_a_graph_inside_a_tool_is_no_subgraph_of_ours():
    class Count(TypedDict):
        n: int

    builder = StateGraph(Count).add_node("add", lambda state: {"n": state["n"] + 1})
    inner = builder.add_edge(START, "add").compile()

    def add() -> int:
        return inner.invoke({"n": 1})["n"]

    graph = parent(Rail([add], [Rule("add", say="add")]).as_node()).compile(InMemorySaver())
    events = graph.stream(
        {"messages": ["add"]}, {"configurable": {"thread_id": "1"}}, subgraphs=True
    )
    assert [update["assistant"]["messages"][0].text for _, update in events] == ["2"]
