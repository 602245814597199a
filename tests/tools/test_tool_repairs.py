import json
from typing import Annotated, Literal, NamedTuple

import pytest
from model_server import ModelServer, plan
from model_server import call as proposed
from pydantic import BaseModel, Field, SecretStr

from toolrail import Rail, Tool, Workflow, tool


def echo(properties, required=(), **options):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return Tool(name="echo", parameters=schema, handler=lambda **given: given, **options)


def called(tool, **arguments):
    return Rail([tool]).call(tool.name, arguments).calls[0]


def shown(tool):
    with ModelServer("Hi.") as server:
        Rail([tool], model=server.model()).invoke("hello")
    return server.requests[0]["tools"][0]["function"]


TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("owner", "read_only", "result"),
    [
        (TEXT, False, None),
        ({**TEXT, "description": "null to unassign", "default": None}, False, None),
        ({**TEXT, "description": "Null finds those that nobody has."}, True, None),
        ({**TEXT, "nullable": True}, True, None),
        ({"type": ["string", "null"]}, False, {"owner": None}),
        ({"anyOf": [TEXT, {"const": None}]}, True, {"owner": None}),
        (TEXT, True, {}),
        ({**TEXT, "default": None}, False, {}),
    ],
)
def test_null_is_dropped_only_where_leaving_it_out_means_the_same(owner, read_only, result):
    call = called(echo({"owner": owner}, read_only=read_only), owner=None)
    assert (call.status, call.result) == ("invalid" if result is None else "ok", result)


def test_null_in_a_patch_is_not_dropped():
    patch = {"type": "object", "properties": {"owner": {**TEXT, "default": None}}}
    call = called(echo({"patch": patch}), patch={"owner": None})
    assert call.error == 'patch.owner: null is not of type "string"'


def test_a_text_is_read_as_a_number_only_if_it_must_be_and_loses_nothing():
    either = echo({"code": {"anyOf": [{"type": "integer"}, {"enum": ["12"]}]}})
    assert called(either, code="12").result == {"code": "12"}
    assert called(either, code="13").result == {"code": 13}
    amount = echo({"amount": {"type": "number"}})
    assert called(amount, amount="12.10").result == {"amount": 12.1}
    assert called(amount, amount="999999999999999.99").status == "invalid"


class Card(BaseModel):
    kind: Literal["card"]
    number: str


class Bank(BaseModel):
    kind: Literal["bank"]
    iban: str


TAGGED = Annotated[Card | Bank, Field(discriminator="kind")]


@pytest.mark.parametrize("kind", [TAGGED, Card | Bank, TAGGED | None, Card | Bank | None])
def test_a_tagged_union_is_judged_as_the_kind_that_it_names(kind):
    @tool
    def pay(method: kind):
        return method

    assert called(pay, method={"kind": "bank"}).error == 'method: "iban" is a required property'
    mixed = called(pay, method={"kind": "bank", "iban": "DE1", "number": "4"})
    assert mixed.error == "method.number: unknown argument (expected: kind, iban)"
    unknown = called(pay, method={"kind": "cash"}).error
    assert unknown.startswith("method.kind: ") and "card" in unknown and "iban" not in unknown


def test_an_object_or_a_list_that_came_as_text_is_decoded():
    @tool
    def pay(to: Bank, parts: list[int], note: str | dict = "", more: dict[str, Bank] | None = None):
        return [to.iban, parts, note]

    bank = '{"kind": "bank", "iban": "DE1"}'
    call = called(pay, to=bank, parts='[1, "2"]', note='{"a": 1}')
    assert call.result == ["DE1", [1, 2], '{"a": 1}']
    assert call.repairs[:2] == ("to: read as dict", "parts: read as list")
    for wrong in (bank[:-1], bank[:-1] + ', "iban": "DE2"}', bank[:-1] + ', "bic": "X"}'):
        assert called(pay, to=wrong, parts=[]).status == "invalid"
    extra = {"a": {"kind": "bank", "iban": "DE1", "bic": "X"}}
    assert "more.a.bic: unknown argument" in called(pay, to=bank, parts=[], more=extra).error


class Point(NamedTuple):
    lon: float
    lat: float


def test_the_model_is_told_the_order_of_a_tuple():
    @tool
    def pin(at: Point, label: tuple[str, int]):
        return at.lat

    properties = shown(pin)["parameters"]["properties"]
    assert "In order: [lon: number, lat: number]" in properties["at"]["description"]
    assert "In order: [string, integer]" in properties["label"]["description"]
    assert called(pin, at=[10, 59], label=["a", 1]).result == 59


def wide(prefix, size):
    return {f"{prefix}_{n}": {**TEXT, "description": "words " * 20} for n in range(size)}


@pytest.mark.parametrize(("members", "beside"), [(80, 0), (3, 150), (3, 3000), (3000, 20)])
def test_a_required_argument_of_a_large_schema_keeps_its_members(members, beside):
    price = {"type": "object", "properties": {"cents": TEXT, "unit": TEXT}, "required": ["cents"]}
    line = {"properties": {**wide("note", members), "price": price}, "required": ["price"]}
    lines = {"type": "array", "items": line}
    function = shown(echo({**wide("option", beside), "lines": lines}, ["lines"]))
    kept = function["parameters"]["properties"]["lines"]["items"]["properties"]
    assert "cents" in kept["price"]["properties"]
    assert "note_2" in kept
    assert len(json.dumps(function["parameters"], separators=(",", ":"))) <= 8_000
    assert ("not shown" in function["description"]) == (members + beside > 3000)


class Chain(BaseModel):
    pin: SecretStr | None = None
    next: "Chain | None" = None


def test_a_secret_in_a_map_a_tuple_or_deep_down_is_masked():
    @tool
    def keep(keys: dict[str, SecretStr], pair: tuple[str, SecretStr], chain: Chain, name: str):
        return "kept"

    chain = {"pin": "deep-down"}
    for _ in range(7):
        chain = {"next": chain}
    rail = Rail([keep])
    given = {"keys": {"a": "in-a-map"}, "pair": ["b", "in-a-tuple"], "chain": chain, "name": "Ada"}
    result = rail.call("keep", given)
    record = repr(rail.get(result.run_id))
    assert (result.status, "Ada" in record) == ("done", True)
    assert [word for word in ("in-a-map", "in-a-tuple", "deep-down") if word in record] == []


def test_an_input_that_a_workflow_was_not_given_is_left_out_of_its_step():
    steps = [{"id": "e", "tool": "echo", "arguments": {"owner": "${input.owner}"}}]
    inputs = {"properties": {"owner": {"type": ["string", "null"]}}}
    rail = Rail([echo({"owner": TEXT}), Workflow(name="flow", parameters=inputs, steps=steps)])
    assert rail.call("flow", {}).status == "done"
    assert rail.call("flow", {"owner": None}).status == "failed"


def test_a_result_is_never_put_into_a_text_that_is_then_decoded():
    name = Tool(name="name", handler=lambda: 'Ada", "admin": "yes', read_only=True)
    save = {"id": "b", "tool": "echo", "arguments": {"user": '{"name": "${a}"}'}}
    with ModelServer(plan({"id": "a", "tool": "name"}, save), "No.") as server:
        result = Rail([name, echo({"user": {"type": "object"}})], model=server.model()).invoke("go")
    assert [call.status for call in result.calls if call.tool == "echo"] == ["invalid"]


def test_a_plan_that_came_as_text_is_decoded():
    steps = json.dumps([{"id": "a", "tool": "echo", "arguments": '{"owner": "Ada"}'}])
    with ModelServer(proposed("create_plan", steps=steps), "Done.") as server:
        result = Rail([echo({"owner": TEXT})], model=server.model()).invoke("go")
    assert result.calls[0].result == {"owner": "Ada"}
