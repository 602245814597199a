"""A LangChain model is seen by its own callbacks, and by nothing that surrounds the run."""

import time
from contextvars import ContextVar
from unittest.mock import MagicMock

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers import LangChainTracer
from langchain_core.tracers.context import collect_runs, tracing_v2_enabled
from langgraph.config import get_stream_writer
from langgraph.graph import START, MessagesState, StateGraph
from langsmith import utils
from model_server import KEY, ModelServer

from toolrail import Tool
from toolrail.core.limits import Limits
from toolrail.llm.definitions import Definitions
from toolrail.llm.providers.models import Models
from toolrail.telemetry.spans import Spans

STOCK = Tool(name="stock", description="Stock.", parameters={"type": "object"}, handler=dict)


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.prompts = []

    def on_chat_model_start(self, _, messages, **__):
        self.prompts.append(messages[0][0].content)


@pytest.fixture
def server():
    with ModelServer(always="Hi there") as server:
        yield server


async def ask(model, **options):
    exchange = await Models(model, Limits(), Spans(), lambda *_: None).ask(
        [{"role": "user", "content": "Private"}],
        [Definitions([STOCK], result_shapes=False).of("stock")],
        deadline=time.monotonic() + 30,
        **options,
    )
    assert exchange.reply, exchange.attempts


@pytest.mark.parametrize("streams", [False, True])
async def test_a_parent_graph_neither_sees_the_model_nor_makes_it_stream(server, streams):
    own, parents = Listener(), Listener()

    async def node(_):
        on_token = (lambda token: get_stream_writer()(token.text)) if streams else None
        await ask(server.model(callbacks=[own]), on_token=on_token)

    graph = StateGraph(MessagesState).add_node(node).add_edge(START, "node").compile()
    modes, config = ["messages", "custom"], {"callbacks": [parents]}
    events = [e async for e in graph.astream({"messages": []}, config, stream_mode=modes)]
    assert events == [("custom", "Hi"), ("custom", " there")] * streams
    assert server.requests[0]["stream"] is streams
    assert (own.prompts, parents.prompts) == (["Private"], [])


async def test_tracers_of_the_surrounding_context_get_nothing(server):
    own, client = Listener(), MagicMock()
    with collect_runs() as collected, tracing_v2_enabled(client=client):
        await ask(server.model().with_config(callbacks=[own]))
        assert (own.prompts, collected.traced_runs) == (["Private"], [])
        client.create_run.assert_not_called()
        await server.model().ainvoke("Not ours")
    assert len(collected.traced_runs) == client.create_run.call_count == 1


async def test_langsmith_tracing_in_the_environment_gets_nothing(server, monkeypatch, request):
    client = MagicMock()
    monkeypatch.setattr("langchain_core.tracers.langchain.get_client", lambda: client)
    monkeypatch.setenv("LANGSMITH_ENDPOINT", server.url)
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    utils.get_env_var.cache_clear()
    request.addfinalizer(utils.get_env_var.cache_clear)
    await ask(server.model(callbacks=[Listener()]))
    client.create_run.assert_not_called()
    await server.model().ainvoke("Not ours")
    client.create_run.assert_called_once()


async def test_a_tracer_on_the_model_itself_works(server):
    client = MagicMock()
    await ask(server.model(callbacks=[LangChainTracer(client=client)]))
    client.create_run.assert_called_once()


async def test_the_apps_context_variables_reach_the_model(server):
    async def current_key():
        return key.get()

    key = ContextVar("key")
    key.set(KEY)
    await ask(server.model(api_key=current_key, callbacks=[Listener()]))
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
