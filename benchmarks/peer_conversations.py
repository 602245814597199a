"""The peers over a whole conversation, each with its documented way to keep the history."""

from functools import partial
from typing import TYPE_CHECKING, Any

from .contenders import Setup
from .peer_agents import (  # from there, since it first turns off their own tracing
    OpenAIChatModel,
    OpenAIProvider,
    ToolSearchMiddleware,
    agents,
    chat_openai,
    create_agent,
    openai_client,
    pydantic_ai,
    tool,
)

if TYPE_CHECKING:
    from .conversations import Say

_CALLS = 50
"""So that no peer's own budget ends a recorded turn."""


async def langchain(setup: Setup, policy: str, search: bool = False) -> "Say":
    from langgraph.checkpoint.memory import InMemorySaver

    tools = [tool(function) for function in setup.functions]
    agent = create_agent(
        await chat_openai(setup),
        tools,
        system_prompt=policy,
        middleware=[ToolSearchMiddleware(searchable_tools=tools)] if search else [],
        checkpointer=InMemorySaver(),
    )

    async def say(text: str, thread: str) -> bool:
        config = {"configurable": {"thread_id": thread}}
        await agent.ainvoke({"messages": [("user", text)]}, config, durability="exit")
        return False

    return say


async def pydantic(setup: Setup, policy: str, search: bool = False) -> "Say":
    provider = OpenAIProvider(openai_client=await openai_client(setup))
    agent = pydantic_ai.Agent(
        OpenAIChatModel(setup.model, provider=provider),
        instructions=policy,
        tools=[pydantic_ai.Tool(function, defer_loading=search) for function in setup.functions],
    )
    histories: dict[str, Any] = {}

    async def say(text: str, thread: str) -> bool:
        result = await agent.run(text, message_history=histories.get(thread))
        histories[thread] = result.all_messages()
        return False

    return say


async def openai_agents(setup: Setup, policy: str) -> "Say":
    agent = agents.Agent(
        name="airline",
        instructions=policy,
        model=agents.OpenAIChatCompletionsModel(setup.model, await openai_client(setup)),
        tools=[agents.function_tool(function) for function in setup.functions],
    )
    config = agents.RunConfig(tracing_disabled=True)
    histories: dict[str, list[Any]] = {}

    async def say(text: str, thread: str) -> bool:
        said = [*histories.get(thread, ()), {"role": "user", "content": text}]
        result = await agents.Runner.run(agent, said, run_config=config, max_turns=_CALLS)
        histories[thread] = result.to_input_list()
        return False

    return say


PEERS = {"`create_agent`": langchain, "Pydantic AI": pydantic, "OpenAI Agents SDK": openai_agents}
SEARCHING = {
    "`create_agent`, searching": partial(langchain, search=True),
    "Pydantic AI, searching": partial(pydantic, search=True),
}
