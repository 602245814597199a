"""The shop's tools. `customer` is bound from the caller, so no model or rule can choose it."""

import sqlite3
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from toolrail import Ask, Context, Handoff, ToolError, tool

# No sample id in a description: a weak model that lacks the real one sends the sample.
OrderId = Annotated[str, Field(pattern=r"^\d{8}-\d{4}$")]
Status = Literal["paid", "shipped", "delivered", "cancelled", "refunded"]
OWN = {"customer": "id"}

_ORDERS = """
    SELECT *, cents / 100.0 AS total,
        (SELECT total(cents) / 100.0 FROM refunds WHERE order_id = orders.order_id) AS refunded
    FROM orders
"""


class Order(BaseModel):
    order_id: str
    placed: date
    item: str
    status: Status
    total: float
    refunded: float


class Parcel(BaseModel):
    order_id: str
    item: str
    carrier: str
    tracking_number: str
    location: str


class Refund(BaseModel):
    refund_id: int
    amount: float


class Sales(BaseModel):
    orders: int
    revenue: float
    refunded: float


def _order(db: sqlite3.Connection, order_id: str, customer: str) -> sqlite3.Row:
    found: sqlite3.Row | None = db.execute(
        f"{_ORDERS} WHERE order_id = ? AND customer = ?", (order_id, customer)
    ).fetchone()
    if found is None:
        raise ToolError(f"You have no order {order_id}.")
    return found


def which_order(*statuses: Status) -> dict[str, Ask]:
    """Asks for one of the customer's orders that have one of these statuses."""

    def orders(ctx: Context) -> dict[str, str]:
        found = list_orders(ctx.caller.id, ctx)
        return {order.order_id: order.item for order in found if order.status in statuses}

    return {"order_id": Ask({"en": "Which order?", "zh": "请问是哪个订单？"}, orders)}


@tool(
    read_only=True,
    bind=OWN,
    keywords=["status", "订单", "状态", "查询"],
    reply={
        "en": "Order {order_id} ({result.item}, ${result.total:.2f}) is {result.status}.",
        "zh": "订单 {order_id}（{result.item}，${result.total:.2f}）的状态：{result.status}。",
    },
)
def get_order(order_id: OrderId, customer: str, ctx: Context) -> Order:
    """Look up one order by its id: the item, the total and the status."""
    with ctx.app.transaction() as db:
        return Order(**_order(db, order_id, customer))


@tool(read_only=True, bind=OWN, keywords=["bought", "purchases", "history", "我的订单", "买"])
def list_orders(customer: str, ctx: Context, status: Status | None = None) -> list[Order]:
    """List the customer's orders, newest first. Use it to find an order's id."""
    with ctx.app.transaction() as db:
        rows = db.execute(
            f"{_ORDERS} WHERE customer = ? AND status = coalesce(?, status)"
            " ORDER BY placed DESC, order_id DESC LIMIT 50",
            (customer, status),
        )
        return [Order(**row) for row in rows]


@tool(
    read_only=True,
    bind=OWN,
    ask=which_order("shipped", "delivered"),
    keywords=["shipping", "delivery", "package", "物流", "快递"],
    reply={
        "en": "Order {order_id} was last seen at {result.location} "
        "({result.carrier} {result.tracking_number}).",
        "zh": "订单 {order_id} 的最新位置：{result.location}"
        "（{result.carrier} {result.tracking_number}）。",
    },
)
def track_order(order_id: OrderId, customer: str, ctx: Context) -> Parcel:
    """Give the shipping details of an order: the carrier, and where the parcel is."""
    with ctx.app.transaction() as db:
        order = _order(db, order_id, customer)
    if order["carrier"] is None:
        raise ToolError(f"Order {order_id} has not shipped.")
    return Parcel(**order)


@tool(
    idempotent=True,
    confirm=True,
    final=True,
    bind=OWN,
    ask=which_order("paid"),
    preview={"en": "Cancel order {order_id}?", "zh": "确认取消订单 {order_id} 吗？"},
    keywords=["取消"],
    reply={"en": "Order {order_id} is cancelled.", "zh": "订单 {order_id} 已取消。"},
)
def cancel_order(order_id: OrderId, customer: str, ctx: Context) -> Order:
    """Cancel an order that has not shipped, so that it is not sent."""
    with ctx.app.transaction() as db:
        db.execute("BEGIN IMMEDIATE")
        order = _order(db, order_id, customer)
        if order["status"] not in ("paid", "cancelled"):
            raise ToolError(f"Order {order_id} is {order['status']}, so it cannot be cancelled.")
        db.execute("UPDATE orders SET status = 'cancelled' WHERE order_id = ?", (order_id,))
        return Order(**_order(db, order_id, customer))


@tool(
    confirm=True,
    approval="refunds",
    approval_when="amount > 100",
    final=True,
    bind=OWN,
    ask={
        **which_order("paid", "shipped", "delivered"),
        "amount": {"en": "How many dollars?", "zh": "退款多少美元？"},
    },
    preview={
        "en": "Refund ${amount:.2f} for order {order_id}?",
        "zh": "确认为订单 {order_id} 退款 ${amount:.2f} 吗？",
    },
    keywords=["money back", "退款"],
    reply={
        "en": "Refunded ${result.amount:.2f} for order {order_id}.",
        "zh": "订单 {order_id} 已退款 ${result.amount:.2f}。",
    },
)
def refund_order(
    order_id: OrderId,
    amount: Annotated[float, Field(ge=0.01, le=1000, description="In dollars")],
    customer: str,
    ctx: Context,
) -> Refund:
    """Pay back some or all of an order's total."""
    cents = round(amount * 100)
    with ctx.app.transaction() as db:
        db.execute("BEGIN IMMEDIATE")
        order = _order(db, order_id, customer)
        left = order["cents"] - round(order["refunded"] * 100)
        if cents > left:
            raise ToolError(f"Only ${left / 100:.2f} of order {order_id} can still be refunded.")
        if cents == left:
            db.execute("UPDATE orders SET status = 'refunded' WHERE order_id = ?", (order_id,))
        added = db.execute(
            "INSERT INTO refunds (order_id, cents, tool_call_id) VALUES (?, ?, ?)",
            (order_id, cents, ctx.tool_call_id),
        )
        return Refund(refund_id=added.lastrowid, amount=cents / 100)


@tool(
    read_only=True,
    keywords=["revenue", "销售", "报表"],
    reply={
        "en": "{result.orders} orders, ${result.revenue:,.2f} in sales, "
        "${result.refunded:,.2f} refunded.",
        "zh": "共 {result.orders} 笔订单，销售额 ${result.revenue:,.2f}，"
        "已退款 ${result.refunded:,.2f}。",
    },
)
def sales_report(ctx: Context, start: date | None = None, end: date | None = None) -> Sales:
    """Add up the whole shop's sales and refunds, for all time or between two dates."""
    start, end = start or date.min, end or date.max
    if start > end:
        raise ToolError(f"The start, {start}, is after the end, {end}.")
    with ctx.app.transaction() as db:
        row = db.execute(
            "SELECT count(*) AS orders, total(cents) / 100 AS revenue,"
            f" round(total(refunded), 2) AS refunded FROM ({_ORDERS})"
            " WHERE status != 'cancelled' AND placed BETWEEN ? AND ?",
            (start.isoformat(), end.isoformat()),
        ).fetchone()
    return Sales(**row)


@tool(offered=False)
def get_a_person() -> None:
    """Hand the conversation to a member of staff."""
    raise Handoff
