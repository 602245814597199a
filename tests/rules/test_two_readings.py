"""Text that could be joined, split or carried along is left to the model."""

import pytest
from rule_tools import ORDER, TEXT, arguments, make_tool, rail_with

from toolrail import Rail, Rule

WHOLE = {"type": "integer"}
NUMBERS = {"type": "array", "items": WHOLE}


@pytest.mark.parametrize("name", ["order", "x"])
@pytest.mark.parametrize("form", ["say", "regex", "keywords"])
def test_two_numbers_are_never_joined(form, name):
    how = {
        "say": f"(cancel|取消订单) {{{name}}}",
        "regex": f"(?:cancel|取消订单) ?(?P<{name}>.+)",
        "keywords": ["(cancel|取消订单)", f"{{{name}}}"],
    }
    rail = rail_with({name: WHOLE}, **{form: how[form]})
    assert arguments(rail, "取消订单101") == arguments(rail, "cancel １０１") == {name: 101}
    several = ["101、102", "101，102", "1、102", "1，000", "101,102", "99,100", "101 102", "1.000"]
    several += ["101\u200b102", "101\n102", "二十 三", "二十、三", "twenty\none", "101,102,103"]
    assert [text for text in several if rail.match(f"取消订单{text}")] == []


def test_commas_group_the_digits_of_an_amount_and_not_of_an_id():
    def taken(name, schema):
        rail = rail_with({name: schema}, say=f"use {{{name}}}")
        texts = ["1,250", "12,500", "100,000", "101,102", "1，250", "2.500"]
        return [found[name] for text in texts if (found := arguments(rail, f"use {text}"))]

    assert taken("amount", {"type": "number"}) == [1250, 12_500, 100_000]
    assert taken("count", WHOLE) == [1250, 100_000]
    assert taken("ticketId", WHOLE) == taken("order", WHOLE) == []


def test_a_list_is_read_item_by_item_or_not_at_all():
    rail = rail_with({"ids": NUMBERS}, say="close tickets {ids} [{ids}] [{ids}]")
    assert arguments(rail, "close tickets 101, 102, 103") == {"ids": [101, 102, 103]}
    for text in ("101,102,103", "1,200", "1 000", "1\u202f250", "10\u200b1", "one hundred and two"):
        assert arguments(rail, f"close tickets {text}") is None, text


def test_other_values_are_not_joined_either():
    ids = rail_with({"x": TEXT | {"pattern": r"^\S+$"}}, say="cancel {x}")
    assert [bool(ids.match(f"cancel {text}")) for text in ("A1", "A1、A2")] == [True, False]
    items = rail_with({"x": {"type": "array", "items": TEXT}}, say="add {x}", open="x")
    assert arguments(items, "add oat milk") == {"x": ["oat milk"]}
    assert not any(map(items.match, ["add milk, eggs", "add milk and eggs", "add 牛奶、鸡蛋"]))
    for how in ({"say": "add {x}"}, {"regex": "add (?P<x>.+)"}):
        listed = rail_with({"x": TEXT}, lists={"x": ["ice", "cream", "ice cream"]}, **how)
        assert arguments(listed, "add ice cream") == {"x": "ice cream"}
        assert arguments(listed, "add ice, cream") is None


@pytest.mark.parametrize("how", [{"say": "add {n} {x}"}, {"regex": r"add (?P<n>\d+) ?(?P<x>.+)"}])
def test_free_text_takes_no_part_of_a_number(how):
    rail = rail_with({"n": WHOLE, "x": TEXT}, open="x", **how)
    assert arguments(rail, "add 2 apples") == {"n": 2, "x": "apples"}
    for amount in ("1.5", "1,25", "1/2", "2-3", "1 000", "1\u00a0250"):
        assert arguments(rail, f"add {amount} apples") is None, amount


def assistant(cancel, **options):
    tools = [make_tool("remind", task=TEXT), make_tool("cancel_order", number=WHOLE)]
    say = ["remind me [to] {task}", "buy {task}", "提醒我{task}", "{task} is a task"]
    rules = [Rule("remind", say=say, open="task", **options)]
    return Rail(tools, rules + ([Rule("cancel_order", **cancel)] if cancel else []))


CANCELLING = [
    {"say": ["[please] cancel [my] order {number}", "[请]取消订单{number}"]},
    {"regex": r"(?:cancel order|取消订单) ?(?P<number>\d+)"},
    {"keywords": ["(cancel|取消)", "(order|订单)", "{number}"]},
    None,
]


@pytest.mark.parametrize("cancel", CANCELLING, ids=["say", "regex", "keywords", "no rule"])
def test_free_text_takes_no_second_request(cancel):
    rail = assistant(cancel)
    joiners = [" and ", " and then ", ", ", ". ", "; ", "\n", " & ", " - ", " ", " but don't "]
    joiners += [" also please ", ". Oh, and I'd like you to ", " as well as "]
    texts = [f"remind me to call mom{joiner}cancel order 7" for joiner in joiners]
    texts += [
        f"提醒我给妈妈打电话{joiner}取消订单7"
        for joiner in ("，", "然后", "并", "。再帮我", "顺便")
    ]
    texts += [
        "remind me to call mom and cancel it",
        "remind me to call mom cancel my order thanks",
        "remind me to call mom and remind me to eat",
        "cancel order 7 and calling mom is a task",
        "remind me to call mom and order 7 should be cancelled",
        "remind me to call mom order 7 needs cancelling",
        "remind me to call mom, and I want a cancellation of my orders",
        "remind me to call mom and have 7 cancelled",
        "remind me to call mom and I want it cancelled",
        "remind me to call mom and order 7 is no use to me",
    ]
    if cancel:
        texts += ["提醒我给妈妈打电话取消订单7", "提醒我给妈妈打电话然后把订单7取消"]
        texts += ["提醒我给妈妈打电话，7号订单需要取消", "提醒我给妈妈打电话，把那个也取消了"]
    assert [text for text in texts if rail.match(text)] == []
    assert "another request, for cancel_order" in rail.explain(texts[0]).reason


@pytest.mark.parametrize("cancel", CANCELLING, ids=["say", "regex", "keywords", "no rule"])
def test_free_text_that_is_one_request_still_matches(cancel):
    rail = assistant(cancel)
    for task in ("salt and pepper", "bread, milk and 6 eggs", "flowers for mom and my aunt"):
        assert arguments(rail, f"buy {task}") == {"task": task}
    for task in (
        "cancel order 7",
        "pick up the order",
        "ask why they cancel flights",
        "call Bob if the flight is cancelled",
    ):
        assert arguments(rail, f"remind me to {task}") == {"task": task}
    assert arguments(rail, "提醒我买盐和胡椒，再取快递") == {"task": "买盐和胡椒，再取快递"}


@pytest.mark.parametrize(
    ("language", "remind", "cancel", "plain", "two"),
    [
        ("de", "merke", "storniere Bestellung", "Salz und 2 Eier", "Salz und stornieren Sie sie"),
        ("es", "apunta", "cancela el pedido", "sal y 2 huevos", "sal y cancélalo"),
        ("es", "apunta", "cancela el pedido", "sal", "sal y quiero que canceles mi pedido"),
        ("es", "apunta", "cancela el pedido", "sal", "sal y quiero que canceles el 7"),
        ("en", "note", "book a table for", "2 pens and 3 books", "pens and I want it booked"),
    ],
)
def test_another_form_of_a_verb_starts_a_request_too(language, remind, cancel, plain, two):
    tools = [make_tool("remind", task=TEXT), make_tool("cancel", n=WHOLE)]
    rules = [
        Rule("remind", say=remind + " {task}", open="task"),
        Rule("cancel", say=cancel + " {n}"),
    ]
    rail = Rail(tools, rules, language=language)
    assert [arguments(rail, f"{remind} {text}") for text in (plain, two)] == [{"task": plain}, None]


def test_a_slot_may_be_told_to_take_anything():
    rail = assistant(CANCELLING[0], lists={"task": {"wildcard": True, "anything": True}})
    assert arguments(rail, "buy it and cancel order 7") == {"task": "it and cancel order 7"}


def test_a_shadow_rule_takes_nothing_from_free_text():
    tools = [make_tool("note", x=TEXT), make_tool(order=ORDER)]
    rules = [Rule("note", say="note {x}", open="x"), Rule("act", say="ship {order}", shadow=True)]
    assert arguments(Rail(tools, rules), "note pack and ship O-7") == {"x": "pack and ship O-7"}
