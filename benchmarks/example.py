"""What the README's conversation costs in an agent loop."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import Any

from toolrail import Ask, Rule, small_talk, tool

from .contenders import Setup, rail_of
from .conversations import Say, play
from .race import WrongResult
from .recorded_model import Move, tokenizer
from .report import Table, main
from .workload import Function

_POLICY = "Help with orders. Ask before you cancel one."
_LISTING = Move(None, "list_orders", "{}", '{"71": "desk lamp", "72": "kettle"}')
_CANCELLING = Move(None, "cancel", '{"order": 72}', "null")
_TURNS = [
    ("cancel my order", [_LISTING, Move("Which order?\n1. desk lamp\n2. kettle")]),
    ("the kettle please", [Move("Cancel order 72?")]),
    ("Yes, that's right.", [_CANCELLING, Move("It is cancelled.")]),
    ("thanks", [Move("You're welcome.")]),
]


def _functions(result: Callable[[], Any]) -> list[Function]:
    async def list_orders() -> Any:
        """List the user's orders."""
        return result()

    async def cancel(order: int) -> Any:
        """Cancel an order."""
        return result()

    return [list_orders, cancel]


async def _toolrail(setup: Setup, policy: str) -> Say:
    listing, cancelling = setup.functions

    async def orders(ctx: object) -> dict[int, str]:
        return {int(id): name for id, name in (await listing()).items()}

    ask = {"order": Ask("Which order?", choices=orders)}
    cancel = tool(cancelling, ask=ask, confirm=True)
    rules = [Rule("cancel", say="cancel my order"), *small_talk()]
    rail = rail_of(setup, tools=[cancel], rules=rules, instructions=policy)

    async def say(text: str, thread: str) -> bool:
        await rail.ainvoke(text, thread)
        return False  # the next turn is the answer

    return say


async def _rows() -> list[list[object]]:
    from .peer_conversations import PEERS

    rows: list[list[object]] = []
    for name, contender in {**PEERS, "toolrail": _toolrail}.items():
        model = await play(contender, [_TURNS], _POLICY, tools=_functions)
        if model.counts["ran"] != 2:
            raise WrongResult(f"{name} did not list the orders and cancel one.")
        rows.append([name, model.counts["requests"], model.counts["plain"]])
    return rows


def measure(data: Path | None) -> list[Table]:
    method = (
        "The loops get a tool that lists the orders and one that cancels, and a scripted model "
        f"that gives the README's answers in as few calls as it can. Tokens: {tokenizer()[0]}."
    )
    header = ["contender", "model calls", "prompt tokens"]
    return [Table("Four turns", method, header, asyncio.run(_rows()))]


if __name__ == "__main__":
    main(measure)
