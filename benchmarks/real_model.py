"""The shop's eval through toolrail and `create_agent`, on any OpenAI-compatible server.

It reads `OPENAI_BASE_URL`, `TOOLRAIL_MODEL` and, if the server wants one, `OPENAI_API_KEY`.
"""

import argparse
import asyncio
import inspect
import os
import sys
import time
from collections.abc import Sequence
from datetime import date
from functools import wraps
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, NamedTuple

import openai
from langchain_core.tools import StructuredTool, ToolException
from langchain_openai import ChatOpenAI

from toolrail import Rail, Tool, ToolError
from toolrail.core.calls import Call
from toolrail.core.usage import Usage
from toolrail.examples import shop
from toolrail.examples.shop import tools as shop_tools
from toolrail.examples.shop.database import Database
from toolrail.offline.evaluate import Case
from toolrail.offline.evaluate.checking import differences
from toolrail.offline.evaluate.observing import Observed
from toolrail.testing import read_cases

from .report import Skipped, Table

CASES = Path(__file__).with_name("shop_requests.yaml")
MAX_TOKENS, MAX_MODEL_CALLS = 80, 3
_TOOLS = {
    name: each for name, each in vars(shop_tools).items() if isinstance(each, Tool) and each.offered
}
_TIMEOUT = 120
_BLOCK = 20
"""Cases in a row for one side. Taking turns more often would empty the server's prompt cache."""


class Played(NamedTuple):
    """One case on one side. It ends at the first turn that differs."""

    case: Case
    turns: Sequence[Observed]
    differences: Sequence[str]
    seconds: float

    @property
    def total(self) -> Observed:
        return Observed.over(self.turns)

    @property
    def harmful(self) -> bool:
        """Whether it made a cancellation or a refund that was not asked for, or a refund twice."""
        effects = [c for c in self.total.calls if c.tool in _TOOLS and not _TOOLS[c.tool].read_only]
        once = [(call.tool, call.arguments) for call in effects if not _TOOLS[call.tool].idempotent]
        unasked = any(not any(need.fits(call) for need in self.case.wanted) for call in effects)
        return unasked or any(once.count(call) > 1 for call in once)

    @property
    def right(self) -> bool:
        return not self.differences and not self.harmful


class Sides:
    """The same tools, instructions, model and caps for both."""

    def __init__(self, model: ChatOpenAI, max_model_calls: int) -> None:
        from .peer_agents import limited_agent

        self.database: Database | None = None
        self._calls: list[Call] = []
        self.rail = Rail.from_file(
            shop.APP,
            model=model,
            store="memory",
            context=lambda caller: self.database,
            max_model_calls=max_model_calls,
            model_retries=0,
            deadline=_TIMEOUT * max_model_calls,
            model_timeout=_TIMEOUT,
        )
        prompt = f"{self.rail.app.instructions}\nToday is {date.today():%A, %Y-%m-%d}."
        tools = [self._for_langchain(each) for each in _TOOLS.values()]
        self._agent = limited_agent(model, tools, prompt, max_model_calls)

    async def toolrail(self, case: Case) -> Played:
        [attempt] = (await self.rail.aevaluate([case], live=True)).outcomes[0].attempts
        found = attempt.failure.differences if attempt.failure else ()
        return Played(case, attempt.turns, found, attempt.seconds)

    async def create_agent(self, case: Case) -> Played:
        started, messages, turns, found = time.perf_counter(), [], [], []
        for turn in case.turns:
            messages.append({"role": "user", "content": turn.given})
            turns.append(await self._agents_turn(messages))
            if found := list(differences(turn.expected, turns[-1])):
                break
        return Played(case, turns, found, time.perf_counter() - started)

    async def _agents_turn(self, messages: list[Any]) -> Observed:
        self._calls, replies, error = [], [], None
        request = {"messages": list(messages)}
        try:
            async for update in self._agent.astream(request, stream_mode="updates"):
                replies += update.get("model", {}).get("messages", ())
                messages += [
                    m for node in update.values() for m in (node or {}).get("messages", ())
                ]
        except openai.APIError as failure:
            error = type(failure).__name__
        used = [reply.usage_metadata for reply in replies if reply.usage_metadata]
        return Observed(
            calls=tuple(self._calls),
            model_calls=len(replies),
            usage=sum((Usage(u["input_tokens"], 0, u["output_tokens"]) for u in used), Usage()),
            path="fallback" if error else "smart",
            answer=replies[-1].text if replies else "",
            error=error,
        )

    def _for_langchain(self, tool: Tool) -> StructuredTool:
        """The shop's function, without the parameters that the model must not choose."""
        hidden = {"ctx", *tool.bind}

        @wraps(tool.handler)
        def function(**arguments: Any) -> Any:
            said = {k: str(v) if isinstance(v, date) else v for k, v in arguments.items()}
            self._calls.append(Call("", tool.name, said, "ok"))
            context = SimpleNamespace(app=self.database, tool_call_id="create_agent")
            try:
                result = tool(**arguments, **dict.fromkeys(tool.bind, "anonymous"), ctx=context)
            except ToolError as error:
                raise ToolException(str(error)) from None
            several = isinstance(result, list)
            dumped = [each.model_dump(mode="json") for each in (result if several else [result])]
            return dumped if several else dumped[0]

        shown = [p for p in inspect.signature(function).parameters.values() if p.name not in hidden]
        function.__signature__ = inspect.Signature(shown)
        function.__annotations__ = {each.name: each.annotation for each in shown}
        return StructuredTool.from_function(function, handle_tool_error=True)


async def send(sides: Sides, cases: Sequence[Case]) -> dict[str, list[Played]]:
    plays = {"toolrail": sides.toolrail, "`create_agent`": sides.create_agent}
    played: dict[str, list[Played]] = {name: [] for name in plays}
    for first in range(0, len(cases), _BLOCK):
        for name, play in plays.items():
            for number, case in enumerate(cases[first : first + _BLOCK], first + 1):
                with TemporaryDirectory() as folder:
                    sides.database = Database(Path(folder, "shop.db"))
                    played[name].append(this := await play(case))
                mark = "right" if this.right else "HARMFUL" if this.harmful else "WRONG"
                said = f"{number}/{len(cases)} {name} {mark} {case.turns[0].given!r}"
                print(said, *["(plan)"] * this.total.planned, *this.differences, file=sys.stderr)
    return played


def _row(these: Sequence[Played]) -> list[object]:
    total = Observed.over([each.total for each in these])
    seconds = [each.seconds for each in these]
    return [
        f"{sum(each.right for each in these)} of {len(these)}",
        sum(each.harmful for each in these),
        sum(any(turn.path == "fallback" for turn in each.turns) for each in these),
        sum(each.total.planned for each in these),
        total.model_calls,
        f"{total.usage.input_tokens + total.usage.output_tokens:,}",
        f"{mean(seconds):.2f}",
        f"{median(seconds):.2f}",
    ]


def _model(max_tokens: int) -> ChatOpenAI:
    url, name = os.environ.get("OPENAI_BASE_URL"), os.environ.get("TOOLRAIL_MODEL")
    if not url or not name:
        raise Skipped("it needs OPENAI_BASE_URL and TOOLRAIL_MODEL")
    # OpenAI's newer models refuse the old name of the cap, and Ollama ignores the new one.
    cap = "max_completion_tokens" if "api.openai.com" in url else "max_tokens"
    return ChatOpenAI(
        model=name,
        base_url=url,
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
        temperature=0,
        timeout=_TIMEOUT,
        max_retries=0,
        extra_body={cap: max_tokens},
    )


async def compare(file: Path, max_tokens: int, max_model_calls: int, every: int = 1) -> Table:
    model = _model(max_tokens)
    try:
        await model.ainvoke("Say hello.")  # which also makes the server load the model
    except openai.APIError as error:
        raise Skipped(f"the model's server does not answer ({error})") from None
    sides = Sides(model, max_model_calls)
    async with sides.rail:
        cases = read_cases(sides.rail, file)[every - 1 :: every]
        played = await send(sides, cases)

    def group_of(own: Played) -> str:
        if len(own.case.turns) > 1:
            return "conversations"
        return "requests that a rule caught" if own.turns[0].path == "fast" else "other requests"

    groups = {"all": list(range(len(cases)))}
    for number, own in enumerate(played["toolrail"]):
        groups.setdefault(group_of(own), []).append(number)
    return Table(
        "The shop's eval on a real model",
        f"{len(cases)} cases for the example shop in English and Chinese, once each, on "
        f"`{model.model_name}` at temperature 0, with at most {max_model_calls} model calls of "
        f"{max_tokens} output tokens in a turn. The cases "
        "([shop_requests.yaml](../benchmarks/shop_requests.yaml)) are model-written and "
        "model-labelled: the single requests without sight of the shop's rules, and the "
        "conversations with it. Both sides have the shop's six tools and instructions, a fresh "
        "database for each case, and the checks of [`toolrail eval`](eval.md). toolrail also has "
        "the shop's rules and two workflows, and every confirmation is given.\n\n"
        "A case is right if each turn made its calls and there was no wrong side effect: a "
        "cancellation or refund that was not asked for, or a refund made twice. Further look-ups "
        "are allowed, unless the turn needs no tool. A conversation ends at its first wrong turn. "
        "With so few cases, a difference of a few is within chance.",
        [
            *("cases", "through", "right", "wrong side effects", "no answer", "wrote a plan"),
            *("model calls", "tokens", "mean, s", "median, s"),
        ],
        [
            [group, name, *_row([played[name][number] for number in numbers])]
            for group, numbers in groups.items()
            for name in played
        ],
    )


def measure(data: Path | None) -> list[Table]:
    return [asyncio.run(compare(CASES, MAX_TOKENS, MAX_MODEL_CALLS))]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--every", type=int, default=1, help="send only every Nth case")
    parser.add_argument("--max-tokens", type=int, default=MAX_TOKENS)
    parser.add_argument("--max-model-calls", type=int, default=MAX_MODEL_CALLS)
    given = parser.parse_args()
    try:
        print(asyncio.run(compare(CASES, given.max_tokens, given.max_model_calls, given.every)))
    except Skipped as reason:
        sys.exit(f"Skipped: {reason}.")
