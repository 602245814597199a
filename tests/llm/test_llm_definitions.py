import copy
import json
import random
import re

import jsonschema_rs
import pytest
from pydantic import BaseModel

from toolrail import Tool
from toolrail.core.messages import Message, Proposal
from toolrail.llm.definitions import Definitions
from toolrail.llm.parameters import adapt
from toolrail.llm.request import build_messages
from toolrail.llm.result_shapes import shape_of


def named(name, **options):
    options.setdefault("parameters", {"type": "object"})
    return Tool(name=name, description="Does it.", handler=lambda **_: 1, **options)


def catalog(*names):
    return Definitions([named(name) for name in names], result_shapes=False)


def shown(schema):
    return adapt({"type": "object", "properties": {"x": schema}})[0]["properties"]["x"]


def test_wire_names_are_legal_distinct_and_do_not_depend_on_other_tools():
    names = [
        "depot.list",
        "depot_list",
        "depot/list",
        "a" * 69 + "1",
        "a" * 69 + "2",
        "查询",
        "退款",
        "3d",
    ]
    together = catalog(*names)
    wire = [together.of(name).name for name in names]
    assert len(set(wire)) == len(names)
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.ASCII) for name in wire)
    assert wire == [catalog(name).of(name).name for name in names]
    assert [together.tool_name(name) for name in wire] == names


def test_a_tool_named_like_anothers_wire_name_keeps_its_own():
    taken = catalog("a.b").wire_name("a.b")
    both = catalog("a.b", taken)
    assert both.tool_name(taken) == taken
    assert both.tool_name(both.wire_name("a.b")) == "a.b"


def test_a_near_name_is_not_guessed():
    assert catalog("get_stock").tool_name("Get_Stock") == "Get_Stock"


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (
            {"type": "string", "pattern": "^A\\d$", "title": "X", "description": "A code."},
            {"type": "string", "pattern": "^A\\d$", "description": "A code. (matches ^A\\d$)"},
        ),
        (
            {"type": "number", "exclusiveMinimum": 0, "maximum": 9},
            {"type": "number", "maximum": 9, "description": "(more than 0, at most 9)"},
        ),
        ({"anyOf": [{"type": "string"}, {"type": "null"}], "default": None}, {"type": "string"}),
        ({"type": ["string", "null"]}, {"type": "string", "description": "(may be null)"}),
        ({"type": ["string", "number"]}, {"anyOf": [{"type": "string"}, {"type": "number"}]}),
        ({"oneOf": [{"const": "a"}, {"const": "b"}]}, {"type": "string", "enum": ["a", "b"]}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        (
            {"type": "array", "prefixItems": [{"type": "number"}, {"type": "number"}]},
            {"type": "array", "items": {"type": "number"}},
        ),
        (True, {}),
    ],
)
def test_a_parameter_is_shown_in_plain_keywords(schema, expected):
    assert shown(schema) == expected


def test_parameters_named_like_keywords_survive():
    names = ["title", "type", "properties", "$ref", "default", "anyOf"]
    schema = {"properties": {name: {"type": "string"} for name in names}}
    assert list(adapt(schema)[0]["properties"]) == names


def test_a_choice_at_the_root_becomes_one_object_and_a_sentence():
    by = [
        {"properties": {"kind": {"const": key}, key: {"type": "string"}}, "required": ["kind", key]}
        for key in ("email", "phone")
    ]
    parameters, note = adapt({"oneOf": by})
    assert parameters["properties"]["kind"] == {"type": "string", "enum": ["email", "phone"]}
    assert list(parameters["properties"]) == ["kind", "email", "phone"]
    assert (parameters["required"], note) == (["kind"], "Give one of: email; phone.")


def test_a_base_shared_with_the_parent_is_not_taken_for_recursion():
    base = {"$ref": "#/$defs/base"}
    schema = {
        "$defs": {"base": {"properties": {"id": {"type": "string"}}}},
        "properties": {
            "order": {"allOf": [base], "properties": {"buyer": {"allOf": [dict(base)]}}}
        },
    }
    order = adapt(schema)[0]["properties"]["order"]
    assert order["properties"]["buyer"]["properties"] == {"id": {"type": "string"}}


def test_schemas_that_explode_when_inlined_stay_small():
    levels = {
        f"l{n}": {"properties": {f"p{k}": {"$ref": f"#/$defs/l{n + 1}"} for k in range(20)}}
        for n in range(30)
    }
    wide = {
        f"p{n}": {"enum": list(map(str, range(300))), "description": "x" * 900} for n in range(600)
    }
    assert len(json.dumps(adapt({"$defs": levels, "$ref": "#/$defs/l0"})[0])) < 12_000
    parameters = adapt({"properties": wide, "required": ["p599"]})[0]
    assert len(json.dumps(parameters)) < 12_000
    assert "p599" in parameters["properties"]


def random_schema(rng, depth):
    kind = rng.randrange(8 if depth else 3)
    if kind == 0:
        return {"type": rng.choice(["string", "integer", "array", "null", ["array", "string"]])}
    if kind == 1:
        return {"$ref": rng.choice(["#", "#/$defs/a", "#/$defs/b"])}
    if kind == 2:
        return rng.choice([True, False, {}, {"const": 1}, {"enum": ["a", None]}])
    children = [random_schema(rng, depth - 1) for _ in range(rng.randint(1, 3))]
    if kind == 3:
        return {"type": "array", "items": children[0]}
    if kind == 4:
        return {"properties": dict(zip("abc", children, strict=False)), "required": ["a"]}
    keyword = ["allOf", "anyOf", "oneOf"][kind - 5]
    return {keyword: children, **rng.choice([{}, {"properties": {"a": children[0]}}])}


def test_any_schema_gives_a_valid_flat_copy_and_is_left_as_it_was():
    rng = random.Random(1)
    for _ in range(300):
        defs = {name: random_schema(rng, 3) for name in "ab"}
        schema = {"$defs": defs, "allOf": [random_schema(rng, 3)]}
        original = copy.deepcopy(schema)
        parameters = adapt(schema)[0]
        jsonschema_rs.meta.validate(parameters)
        assert parameters.keys() <= {"type", "properties", "required", "additionalProperties"}
        assert not re.search(r"\$ref|allOf|oneOf", json.dumps(parameters))
        assert len(shape_of(schema)) < 600
        assert schema == original


class Item(BaseModel):
    sku: str


class Order(BaseModel):
    id: str
    items: list[Item]
    tags: list[str]
    parent: "Order | None"


def test_a_results_shape_is_told_only_when_asked_for():
    tools = [named("get", returns=Order)]
    plain, shaped = (Definitions(tools, result_shapes=on).of("get") for on in (False, True))
    assert plain.json["function"]["description"] == "Does it."
    assert shaped.json["function"]["description"] == (
        "Does it. Returns {id,items:[{sku}],tags:[…],parent:{…}}"
    )
    assert plain.version != shaped.version


def results_sent(*rounds):
    messages = []
    for sizes in rounds:
        messages.append(Message("assistant", "", (Proposal("a" * 9, "t", {}),)))
        messages += [Message("tool", "x" * size, answers="a" * 9) for size in sizes]
    built = build_messages("", messages, catalog(), 24_000)
    return [message["content"] for message in built if message["role"] == "tool"]


def test_the_newest_results_are_favoured_and_a_round_shares_evenly():
    old, small, *new = results_sent([7_000], [50, 9_000, 9_000, 9_000, 9_000])
    assert len(old) <= 200
    assert "truncated" in old
    assert small == "x" * 50
    assert all(5_800 < len(text) < 6_000 for text in new)


def test_results_never_pass_a_requests_cap_and_every_cut_shows():
    rng = random.Random(2)
    for _ in range(100):
        rounds = [
            [rng.choice([0, 10, 500, 8_000, 8_001, 50_000]) for _ in range(rng.randint(1, 9))]
            for _ in range(rng.randint(1, 4))
        ]
        sent = results_sent(*rounds)
        assert sum(map(len, sent)) <= 24_000
        for text, size in zip(sent, (size for sizes in rounds for size in sizes), strict=True):
            assert text == "x" * size or "truncated" in text
