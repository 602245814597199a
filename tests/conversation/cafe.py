"""A small shop with a login, questions and a way to a person."""

from typing import Annotated

from pydantic import Field

from toolrail import Ask, Context, Handoff, Rail, Rule, ToolError, small_talk, tool

ORDERS = {5: {71: "desk lamp", 72: "kettle"}, 6: {}}
CUSTOMERS = {"ann@example.com": 5, "bob@example.com": 6}


class Cafe:
    def __init__(self):
        self.done = []

    def rail(self, model=None, extra=(), rules=(), **settings):
        which = Ask("Which order?", choices=lambda ctx: ORDERS[ctx.state["customer"]])

        @tool(read_only=True, reply="Hello.")
        def log_in(email: str, ctx: Context) -> None:
            """Find a customer."""
            if email not in CUSTOMERS:
                raise ToolError("There is no such customer.")
            ctx.state["customer"] = CUSTOMERS[email]

        @tool(
            confirm=True,
            preview="Cancel order {order}?",
            ask={"order": which},
            requires=["customer"],
            bind={"customer": "state.customer"},
            reply="Order {order} is cancelled.",
        )
        def cancel(order: int, customer: int) -> None:
            """Cancel an order."""
            self.done.append(("cancel", order, customer))

        @tool(read_only=True, ask={"order": "Which order?"}, reply="It is on its way.")
        def track(order: int) -> str:
            """Say where an order is."""
            self.done.append(("track", order))
            return "on its way"

        @tool(ask={"order": "Which order?", "amount": "How much for {order}?"}, reply="Tipped.")
        def tip(order: int, amount: Annotated[int, Field(le=50)]) -> None:
            """Tip the courier."""
            self.done.append(("tip", order, amount))

        @tool(ask={"pin": "What is your PIN?"}, secret=["pin"], reply="Unlocked.")
        def unlock(pin: Annotated[str, Field(pattern=r"^\d{4}$")]) -> None:
            """Unlock the account."""

        def person() -> None:
            """Get a person."""
            raise Handoff

        own = [
            Rule("log_in", say="log in {email}", open=["email"]),
            Rule("cancel", say=["cancel my order", "cancel order {order}"]),
            Rule("track", say=["track my order", "track it", "track order {order}"]),
            Rule("tip", say=["tip", "tip {amount} for order {order}", "tip {amount} for it"]),
            Rule("unlock", say="unlock"),
            Rule("person", say="a person please"),
            Rule(say="what will it cost", reply="It is free."),
        ]
        tools = [log_in, cancel, track, tip, unlock, person, *extra]
        return Rail(tools, [*own, *rules, *small_talk()], model, **settings)
