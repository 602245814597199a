"""The three peers, each with its documented agent loop, and nothing sent off this machine."""

import os

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
    PYDANTIC_AI_NO_VERSION_CHECK="1",
    PYDANTIC_AI_NO_BANNER="1",
)

import sqlite3
import warnings
from contextlib import closing
from typing import Any

import agents
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, ToolSearchMiddleware
from langchain.tools import tool
from langchain_core.callbacks import BaseCallbackHandler
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from opentelemetry import trace
from pydantic_ai.capabilities import Instrumentation
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from .contenders import Setup, new_thread
from .workload import Ask

agents.set_trace_processors([])  # the default one sends traces to OpenAI
warnings.filterwarnings("ignore", ".*ToolSearchMiddleware.* is in beta")
_AS_TOOLRAIL = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"


class _Spans:
    """The least that a bridge to OpenTelemetry can do: a span in its parent, with no attribute."""

    def __init__(self, provider: trace.TracerProvider) -> None:
        self._tracer = provider.get_tracer("peer")
        self._open: dict[object, trace.Span] = {}

    def start(self, name: str, key: object, parent: object) -> None:
        context = trace.set_span_in_context(self._open[parent]) if parent in self._open else None
        self._open[key] = self._tracer.start_span(name, context)

    def end(self, key: object) -> None:
        self._open.pop(key).end()


class _LangChainSpans(_Spans, BaseCallbackHandler):
    run_inline = True  # not on a thread

    def _started(self, *_: Any, run_id: Any, parent_run_id: Any = None, **more: Any) -> None:
        self.start(more.get("name") or "step", run_id, parent_run_id)

    def _ended(self, *_: Any, run_id: Any, **more: Any) -> None:
        self.end(run_id)

    on_chain_start = on_chat_model_start = on_tool_start = _started
    on_chain_end = on_llm_end = on_tool_end = _ended


class _AgentsSpans(_Spans, agents.TracingProcessor):
    def on_trace_start(self, trace: Any) -> None:
        self.start(trace.name, trace.trace_id, None)

    def on_trace_end(self, trace: Any) -> None:
        self.end(trace.trace_id)

    def on_span_start(self, span: Any) -> None:
        self.start(span.span_data.type, span.span_id, span.parent_id or span.trace_id)

    def on_span_end(self, span: Any) -> None:
        self.end(span.span_id)

    def force_flush(self) -> None:
        """The provider holds the queue."""

    shutdown = force_flush


async def _http(setup: Setup, aiohttp: bool) -> Any:
    """The openai package advises its aiohttp client for speed; httpx is its default."""
    make = openai.DefaultAioHttpClient if aiohttp else openai.DefaultAsyncHttpxClient
    return await setup.stack.enter_async_context(make())


async def openai_client(setup: Setup, aiohttp: bool = True) -> openai.AsyncOpenAI:
    http = await _http(setup, aiohttp)
    return openai.AsyncOpenAI(base_url=setup.url, api_key="none", http_client=http)


async def chat_openai(setup: Setup, aiohttp: bool = True) -> ChatOpenAI:
    http = await _http(setup, aiohttp)
    return ChatOpenAI(model=setup.model, base_url=setup.url, api_key="none", http_async_client=http)


async def langchain(setup: Setup, *, aiohttp: bool = True, search: bool = False) -> Ask:
    tools = [tool(function) for function in setup.functions]
    saver = None
    if setup.folder:
        opening = AsyncSqliteSaver.from_conn_string(f"{setup.folder}/langchain.db")
        saver = await setup.stack.enter_async_context(opening)
        await saver.conn.executescript(_AS_TOOLRAIL)
    agent = create_agent(
        await chat_openai(setup, aiohttp),
        tools,
        middleware=[ToolSearchMiddleware(searchable_tools=tools)] if search else [],
        checkpointer=saver,
    )
    config = {"callbacks": [_LangChainSpans(setup.provider)]} if setup.provider else {}

    async def ask(text: str) -> str:
        state = await agent.ainvoke(
            {"messages": [{"role": "user", "content": text}]},
            config | {"configurable": {"thread_id": new_thread()}} if saver else config,
            durability="exit" if saver else None,  # its fastest: one checkpoint, at the end
        )
        return state["messages"][-1].content

    return ask


def limited_agent(model: ChatOpenAI, tools: list[Any], prompt: str, model_calls: int) -> Any:
    limit = ModelCallLimitMiddleware(run_limit=model_calls)
    return create_agent(model, tools, system_prompt=prompt, middleware=[limit])


async def pydantic(setup: Setup, *, aiohttp: bool = True, search: bool = False) -> Ask:
    provider = OpenAIProvider(openai_client=await openai_client(setup, aiohttp))
    traced = setup.provider and InstrumentationSettings(
        tracer_provider=setup.provider, include_content=False
    )
    agent = pydantic_ai.Agent(
        OpenAIChatModel(setup.model, provider=provider),
        tools=[pydantic_ai.Tool(function, defer_loading=search) for function in setup.functions],
        capabilities=[Instrumentation(settings=traced)] if traced else [],
    )
    db = None
    if setup.folder:  # it has no SQLite store, so it gets the cheapest: one insert, and no read
        db = setup.stack.enter_context(closing(sqlite3.connect(setup.folder / "pydantic.db")))
        db.executescript(f"{_AS_TOOLRAIL} CREATE TABLE threads (id TEXT PRIMARY KEY, messages)")

    async def ask(text: str) -> str:
        result = await agent.run(text)
        if db:
            with db:
                row = (new_thread(), result.all_messages_json())
                db.execute("INSERT INTO threads VALUES (?, ?)", row)
        return result.output

    return ask


async def openai_agents(setup: Setup, *, aiohttp: bool = True) -> Ask:
    agent = agents.Agent(
        name="shop",
        model=agents.OpenAIChatCompletionsModel(setup.model, await openai_client(setup, aiohttp)),
        tools=[agents.function_tool(function) for function in setup.functions],
    )
    if setup.provider:
        agents.set_trace_processors([_AgentsSpans(setup.provider)])
    config = agents.RunConfig(
        tracing_disabled=not setup.provider, trace_include_sensitive_data=False
    )
    session = setup.folder and agents.SQLiteSession("", setup.folder / "agents.db")
    if session:
        setup.stack.callback(session.close)

    async def ask(text: str) -> str:
        if session:
            session.session_id = new_thread()  # a new `SQLiteSession` would connect again
        result = await agents.Runner.run(agent, text, run_config=config, session=session)
        return result.final_output

    return ask


PEERS = {"`create_agent`": langchain, "Pydantic AI": pydantic, "OpenAI Agents SDK": openai_agents}
