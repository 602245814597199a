"""The tools and requests that every contender gets. The tools do no work, and note each call."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import product
from types import FunctionType
from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from .stub_model import Script

Function = Callable[..., Awaitable[Any]]
OrderId = Annotated[str, Field(pattern=r"^\d{8}-\d{4}$", description="As in 20260827-1002")]
Ask = Callable[[str], Awaitable[str]]
"""A contender: from the user's text to the answer."""

RULE = "(where is|status of) [my] order {order_id}"
received: list[tuple[str, Any]] = []
"""Each call that reached a tool: its name and its first argument."""


async def get_order(order_id: OrderId) -> dict[str, Any]:
    """Look up one order by its id: the item, the total and the status."""
    received.append(("get_order", order_id))
    return {"order_id": order_id, "status": "shipped", "parcel_id": f"P{order_id}", "total": 129.0}


async def find_customer(email: str) -> dict[str, Any]:
    """Find a customer by their email address."""
    received.append(("find_customer", email))
    return {"customer_id": email.partition("@")[0], "tier": "gold"}


async def last_order(customer_id: str) -> dict[str, Any]:
    """Give the id of a customer's newest order."""
    received.append(("last_order", customer_id))
    return {"order_id": customer_id}


async def track_parcel(parcel_id: str) -> dict[str, Any]:
    """Say where a parcel is, and which carrier has it."""
    received.append(("track_parcel", parcel_id))
    return {"parcel_id": parcel_id, "carrier": "DHL", "location": "Leipzig"}


_THINGS = """invoice payment coupon product review supplier warehouse ticket subscription contract
employee campaign budget meeting document project vehicle booking lead quote device licence survey
expense refund""".split()  # noqa: SIM905
_TEAMS = ("", "archived", "draft", "partner", "regional")
_ACTS = {
    "get": "Look up one {} by its id, with its owner and its status",
    "find": "Search for the {} whose title or notes hold some words",
    "count": "Count the entries that belong to one {}",
    "export": "Give a link from which a {} can be downloaded",
    "audit": "List who changed a {}, and when",
    "summarise": "Sum up the recent activity on a {}",
    "compare": "Show how a {} differs from its earlier version",
    "check": "Check a {} against the company's policies",
}


def _filler(team: str, thing: str, act: str) -> Function:
    name = "_".join(filter(None, [act, team, thing]))

    async def function(
        reference: Annotated[str, Field(description="Its id, or words from its title")],
        detail: Literal["brief", "full"] = "brief",
        limit: Annotated[int, Field(ge=1, le=100, description="The most entries to give")] = 20,
    ) -> dict[str, Any]:
        received.append((name, reference))
        return {"reference": reference}

    function.__name__ = function.__qualname__ = name
    function.__doc__ = _ACTS[act].format(f"{team} {thing}".strip()) + "."
    return function


_RESULTS: dict[Function, dict[str, type]] = {
    get_order: {"order_id": str, "status": str, "parcel_id": str, "total": float},
    find_customer: {"customer_id": str, "tier": str},
    last_order: {"order_id": str},
    track_parcel: {"parcel_id": str, "carrier": str, "location": str},
}


def _typed(function: Function) -> Function:
    """The same function, declaring what its result holds."""
    copy = FunctionType(function.__code__, globals())
    result = TypedDict(f"{function.__name__}_result", _RESULTS[function])
    copy.__annotations__ = function.__annotations__ | {"return": result}
    return copy


def functions(count: int, typed: bool = False) -> list[Function]:
    """A shop's four tools, and back-office tools up to `count`, which is at most 1,004."""
    others = [_filler(*words) for words in list(product(_TEAMS, _THINGS, _ACTS))[: count - 4]]
    return [*others, *(map(_typed, _RESULTS) if typed else _RESULTS)]


@dataclass(frozen=True)
class Job:
    text: str
    script: Script
    calls: list[tuple[str, Any]]
    """What the tools must receive."""
    quoted: str
    """What the answer must hold, which only a tool's result can have put there."""


def order_id(number: int) -> str:
    return f"{20260000 + number // 10_000}-{number % 10_000:04}"


def lookup(number: int, text: str = "could you look up order {} and tell me its status") -> Job:
    """One call. No rule matches the default text."""
    order = order_id(number)
    script = Script([[("get_order", {"order_id": order})]])
    return Job(text.format(order), script, [("get_order", order)], f"P{order}")


def ruled(number: int) -> Job:
    """The same call, in words that `RULE` matches."""
    return lookup(number, "where is my order {}?")


def independent(number: int) -> Job:
    """Four calls, which the model asks for at once."""
    orders = [order_id(4 * number + each) for each in range(4)]
    script = Script([[("get_order", {"order_id": order}) for order in orders]])
    calls = [("get_order", order) for order in orders]
    return Job(f"compare orders {', '.join(orders)}", script, calls, f"P{orders[-1]}")


def dependent(number: int) -> Job:
    """Four calls, each of which needs the result of the one before."""
    order = order_id(number)
    email = f"{order}@example.com"
    chain = [
        ("find_customer", "email", email),
        ("last_order", "customer_id", order),
        ("get_order", "order_id", order),
        ("track_parcel", "parcel_id", f"P{order}"),
    ]
    plan = [
        {"id": f"s{n}", "tool": tool, "arguments": {key: f"${{s{n - 1}.{key}}}" if n else value}}
        for n, (tool, key, value) in enumerate(chain)
    ]
    script = Script([[(tool, {key: value})] for tool, key, value in chain], plan)
    calls = [(tool, value) for tool, _, value in chain]
    return Job(f"where is the parcel of {email}'s last order", script, calls, "Leipzig")
