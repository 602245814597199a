"""What whole conversations cost, in toolrail and in its peers."""

import asyncio
import json
import re
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from toolrail import ToolError, small_talk, tool

from . import airline, workload
from .contenders import Setup, new_thread, rail_of
from .recorded_model import Move, RecordedModel, tokenizer
from .report import QUICK, Skipped, Table, main

Turn: TypeAlias = tuple[str, list[Move]]
Say: TypeAlias = Callable[[str, str], Awaitable[bool]]
"""Takes a text and a thread, and says whether the app now waits for a yes."""
Contender: TypeAlias = Callable[[Setup, str], Awaitable[Say]]

_ASSENT = re.compile(r"\b(yes|go ahead|proceed|confirm)\b", re.I)
_OTHERS = 200
_METHOD = """\
{count} conversations of GPT-4o with a simulated customer, from τ-bench's airline (Yao et al. \
2024, MIT), with its policy as the instructions. A server says what was recorded, and the tools \
give the recorded results as values. It counts each prompt with {tokenizer}. Whatever an earlier \
request of the same conversation also began with is billed at a tenth. If a recorded call's tool \
is not offered, the model first searches for it by the words of its name. If a run ends before \
its recorded calls do, the customer says "Go on", so that no contender saves by doing less. The \
tools' definitions are written for this benchmark, and declare no result types."""
_OUR_WAY = """ In the last row the writes have `confirm`, a `preview` and a `reply`, and are \
`final`, and the app has `small_talk()`. Where the recorded model asked and the customer agreed, \
the model makes the call at once, and code reads the customer's own words. Any other confirmation \
gets a plain yes."""


def read(path: Path) -> list[list[Turn]]:
    conversations = []
    for line in path.read_text("utf-8").splitlines():
        turns: list[Turn] = []
        messages = json.loads(line)["messages"]
        results = deque(each["content"] for each in messages if each["role"] == "tool")
        for message in messages:
            if message["role"] == "user":
                turns.append((message["content"].replace("###STOP###", "").strip(), []))
            elif message["role"] == "assistant":
                calls = [call["function"] for call in message.get("tool_calls") or ()]
                text = message["content"]
                moves = [Move(text, c["name"], c["arguments"], results.popleft()) for c in calls]
                turns[-1][1].extend(moves or [Move(text)])
        conversations.append([turn for turn in turns if turn[0]])
    return conversations


def calling_at_once(turns: Sequence[Turn]) -> list[Turn]:
    """Where the model asked for a yes and then wrote, it makes the call instead of asking."""
    changed = list(turns)
    for n, (reply, then) in enumerate(turns[1:]):
        text, moves = turns[n]
        if moves and then and then[0].tool in airline.WRITES and _ASSENT.search(reply):
            changed[n] = text, [*moves[:-1], then[0]]
    return changed


async def toolrail(setup: Setup, policy: str, our_way: bool = False) -> Say:
    tools = []
    for function in setup.functions:
        options: dict[str, Any] = {"read_only": airline.is_read(function.__name__)}
        if our_way and (texts := airline.WRITES.get(function.__name__)):
            options |= {"confirm": True, "preview": texts[0], "reply": texts[1], "final": True}
        tools.append(tool(function, **options))
    rules = small_talk() if our_way else []
    rail = rail_of(setup, tools=tools, rules=rules, instructions=policy)

    async def say(text: str, thread: str) -> bool:
        return (await rail.ainvoke(text, thread)).status == "paused"

    return say


async def play(
    contender: Contender,
    conversations: Sequence[Sequence[Turn]],
    policy: str,
    others: int = 0,
    our_way: bool = False,
    tools: Callable[[Callable[[], Any]], list[workload.Function]] = airline.functions,
) -> RecordedModel:
    model = RecordedModel()

    def result() -> Any:
        value = model.result()
        if our_way and isinstance(value, str) and value.startswith("Error"):
            raise ToolError(value)  # or the reply would say that it went well
        return value

    functions = [*workload.functions(others + 4)[:others], *tools(result)]
    async with AsyncExitStack() as stack:
        url = await stack.enter_async_context(model.serving())
        say = await contender(Setup(url, functions, stack), policy)
        for turns in conversations:
            model.new_conversation()
            await _converse(model, partial(say, thread=new_thread()), turns, our_way)
    return model


async def _converse(
    model: RecordedModel,
    say: Callable[[str], Awaitable[bool]],
    turns: Sequence[Turn],
    our_way: bool,
) -> None:
    played = calling_at_once(turns) if our_way else turns
    for (text, moves), recorded in zip(played, turns, strict=True):
        model.moves = deque(moves)
        left_for_the_customer = moves is not recorded[1]
        paused = await say(text)
        for _ in range(2 * len(moves)):
            if paused and left_for_the_customer and len(model.moves) == 1:
                break
            if not paused and not any(move.tool for move in model.moves):
                break
            paused = await say("yes" if paused else "Go on")


def rows_of(models: dict[str, RecordedModel]) -> list[list[object]]:
    best = min(model.billed for name, model in models.items() if not name.startswith("toolrail"))
    return [
        [
            *(name, f"{counts['requests']:,}", f"{counts['plain']:,}", f"{model.billed:,.0f}"),
            f"{model.billed / best:.3f}",
            f"{counts['offered'] / counts['calls']:.1%}",
            f"{1 - counts['over budget'] / counts['calls']:.1%}",
            f"{counts['ran']:,}",
            counts["cut"],
        ]
        for name, model in models.items()
        for counts in [model.counts]
    ]


async def compare(conversations: Sequence[Sequence[Turn]], policy: str) -> list[Table]:
    from .peer_conversations import PEERS, SEARCHING

    run = partial(play, conversations=conversations, policy=policy)
    alone = {name: await run(each) for name, each in {**PEERS, "toolrail": toolrail}.items()}
    alone["toolrail, written its way"] = await run(partial(toolrail, our_way=True), our_way=True)
    among = {
        name: await run(each, others=_OTHERS)
        for name, each in {**PEERS, **SEARCHING, "toolrail": toolrail}.items()
    }
    header = [
        *("contender", "model calls", "plain tokens", "billed tokens", "over the best peer"),
        *("tool was offered", "within the budget", "calls that ran", "prompts with a cut"),
    ]
    method = _METHOD.format(count=len(conversations), tokenizer=tokenizer()[0])
    return [
        Table("14 tools", method + _OUR_WAY, header, rows_of(alone)),
        Table(
            f"The same tools among {_OTHERS} others",
            "The others are made-up back-office tools.",
            header,
            rows_of(among),
        ),
    ]


def measure(data: Path | None) -> list[Table]:
    if not data or not (path := data / "dialogues" / "airline.jsonl").exists():
        raise Skipped("it needs --data, with dialogues/airline.jsonl")
    policy = path.with_name("airline-policy.md").read_text("utf-8")
    return asyncio.run(compare(read(path)[:: 10 if QUICK else 1], policy))


if __name__ == "__main__":
    main(measure)
