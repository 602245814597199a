"""The graph is a real one: LangChain's callbacks and a parent's stream see what happens in it."""

import asyncio
import socket
from typing import TypedDict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import RunnableLambda
from langchain_openai import ChatOpenAI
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


class Tracer(BaseCallbackHandler):
    """Keeps what it is told, as any handler may: not only LangChain's own tracers."""

    def __init__(self):
        self.nodes, self.calls, self.heard, self._ours = [], [], [], set()

    def on_chain_start(self, serialized, inputs, *, run_id, name=None, **_):
        if name in ROUND_TRIP:
            self.nodes.append(name)
        if name in ROUND_TRIP or set(inputs) == {"state"}:
            self._ours.add(run_id)
            self.heard.append(inputs)

    def on_chat_model_start(self, serialized, messages, *, run_id, name=None, **_):
        self.calls.append(name)
        self._ours.add(run_id)
        self.heard.append(messages)

    on_tool_start = on_chat_model_start

    def on_chain_end(self, outputs, *, run_id, **_):
        if run_id in self._ours:
            self.heard.append(outputs)

    on_chain_error = on_llm_end = on_tool_end = on_chain_end


@pytest.mark.parametrize("capture", [False, True])
@pytest.mark.parametrize("nested", [False, True])
def test_a_tracer_sees_each_node_and_call_and_content_only_if_it_is_captured(capture, nested):
    rail, text = bank(capture_content=capture), "how much has zebra, pin 4821357"
    config = {"callbacks": [tracer := Tracer()]}
    if nested:
        parent(rail.as_node()).compile().invoke({"messages": [text]}, config)
    else:
        RunnableLambda(lambda text: rail.invoke(text).status).invoke(text, config)
    assert (tracer.nodes, tracer.calls) == (ROUND_TRIP, ["scripted", "balance", "scripted"])
    recorded = repr(tracer.heard)
    assert ("zebra" in recorded, "eleventy" in recorded) == (capture, capture)
    assert "4821357" not in recorded


def test_a_secret_that_the_model_asked_for_reaches_no_tracer_before_a_call_takes_it():
    lookup = call("balance", account="zebra", pin="4821357")
    model = ScriptedModel("Your pin?", "Which account?", lookup, "It is eleventy.")
    rail, tracer = Rail([balance], model=model, capture_content=True), Tracer()
    turn = RunnableLambda(lambda text: rail.invoke(text, thread="t").status)
    for text in ("my balance", "4821357", "zebra"):
        turn.invoke(text, {"callbacks": [tracer]})
    assert ("eleventy" in repr(tracer.heard), "4821357" in repr(tracer.heard)) == (True, False)


def test_a_tracer_gets_the_users_words_where_no_tool_takes_a_secret():
    rail, tracer = Rail(model=ScriptedModel("Hello."), capture_content=True), Tracer()
    RunnableLambda(lambda text: rail.invoke(text).status).invoke("zebra", {"callbacks": [tracer]})
    assert "zebra" in repr(tracer.heard)


async def test_events_and_errors_hold_no_content():
    def instructions(caller):
        raise ValueError("zebra")

    events = parent(bank().as_node()).compile().astream_events({"messages": ["how much"]})
    inner = [e async for e in events if e["metadata"].get("langgraph_node") in ROUND_TRIP]
    assert inner
    assert "zebra" not in repr(inner)
    graph, tracer = parent(bank(instructions=instructions).as_node()).compile(), Tracer()
    await graph.ainvoke({"messages": ["how much"]}, {"callbacks": [tracer]})
    assert "ValueError" in repr(tracer.heard)
    assert "zebra" not in repr(tracer.heard)


@pytest.mark.parametrize("waits_in", ["tool", "model"])
async def test_a_call_that_is_cancelled_with_the_parent_ends_for_a_tracer_too(waits_in):
    class Calls(BaseCallbackHandler):
        def on_tool_start(self, *_, run_id, **__):
            running.add(run_id)

        def on_tool_error(self, *_, run_id, **__):
            running.remove(run_id)

        on_chat_model_start, on_llm_error = on_tool_start, on_tool_error

    @tool(read_only=True)
    async def wait() -> None:
        await asyncio.Event().wait()

    running = set()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        model = ChatOpenAI(model="m", base_url=url, api_key="none")
        async with Rail([wait], [Rule("wait", say="tool")], model) as rail:
            graph = parent(rail.as_node()).compile()
            task = asyncio.create_task(
                graph.ainvoke({"messages": [waits_in]}, {"callbacks": [Calls()]})
            )
            while not running:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.05)
            task.cancel()
            await asyncio.wait([task])
    assert not running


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
