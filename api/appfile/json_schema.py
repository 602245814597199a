"""A JSON Schema written in YAML, where a value's type depends on its keyword."""

import re
from typing import Any

from ..core.values import Json, JsonObject
from ..core.yaml_file import typed
from .reader import TEXTS

_VALUES = ("const", "default", "enum", "examples", "example")
_SCHEMAS_BY_NAME = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_NUMBERS = re.compile(r"(min|max).*|exclusiveM.*|multipleOf")
_FLAGS = re.compile(r"(additional|unevaluated).*|uniqueItems|(read|write)Only|deprecated|nullable")


def json_schema(node: Any) -> Json:
    """A JSON Schema in which `minimum: 0.50` is a number, and a string's `enum: [1, no]` text."""
    if isinstance(node, list):
        return [json_schema(item) for item in node]
    if not isinstance(node, dict):
        return typed(node, {"type": "boolean"})
    own = {"type": typed(node["type"], TEXTS)} if "type" in node else {}
    schema: JsonObject = {}
    for key, item in node.items():
        if key in _VALUES:
            listed = key in ("enum", "examples")
            schema[key] = typed(item, {"items": own} if listed else own)
        elif key in _SCHEMAS_BY_NAME and isinstance(item, dict):
            schema[key] = {name: json_schema(each) for name, each in item.items()}
        elif _NUMBERS.fullmatch(key):
            schema[key] = typed(item, {"type": "number"})
        elif _FLAGS.fullmatch(key) or isinstance(item, dict) or key.endswith(("Of", "tems")):
            schema[key] = json_schema(item)
        else:
            schema[key] = typed(item, None if key.startswith("x-") else TEXTS)
    return schema
