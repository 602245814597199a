"""Looking into a JSON Schema through its references and combinators."""

from collections.abc import Callable, Iterable
from urllib.parse import unquote

from .values import Json, JsonObject


def resolve(reference: str, root: JsonObject) -> Json:
    """What a local `$ref` points at, or `None`."""
    if reference != "#" and not reference.startswith("#/"):
        return None
    target: Json = root
    for part in unquote(reference).split("/")[1:]:
        key = part.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list) and key.isdecimal() and int(key) < len(target):
            target = target[int(key)]
        elif isinstance(target, dict) and key in target:
            target = target[key]
        else:
            return None
    return target


def branches(
    schemas: Iterable[Json], root: JsonObject, choose: Callable[[list[Json]], list[Json]] = list
) -> list[JsonObject]:
    """These schemas, and every other that may describe the same value. `choose` narrows a union."""
    found: dict[int, JsonObject] = {}
    waiting = list(schemas)
    while waiting:
        schema = waiting.pop(0)
        if not isinstance(schema, dict) or id(schema) in found:
            continue
        found[id(schema)] = schema
        if isinstance(schema.get("$ref"), str):
            waiting.append(resolve(schema["$ref"], root))
        waiting.extend(schema.get("allOf", ()))
        for keyword in ("anyOf", "oneOf"):
            waiting.extend(choose(schema[keyword]) if keyword in schema else ())
        waiting.extend(schema[keyword] for keyword in ("then", "else") if keyword in schema)
        waiting.extend(schema.get("dependentSchemas", {}).values())
    return list(found.values())


def properties(schemas: Iterable[JsonObject]) -> dict[str, list[Json]]:
    """Each property that any of these branches declares, with its schemas."""
    found: dict[str, list[Json]] = {}
    for schema in schemas:
        for name, child in schema.get("properties", {}).items():
            found.setdefault(name, []).append(child)
    return found


def items(schemas: Iterable[JsonObject]) -> list[Json]:
    return [schema["items"] for schema in schemas if isinstance(schema.get("items"), dict)]


def places(schema: JsonObject) -> list[Json]:
    """The schemas of a tuple's items, in order."""
    found = schema.get("prefixItems") or schema.get("items")
    return found if isinstance(found, list) else []


def types(schemas: Iterable[JsonObject]) -> set[str]:
    """The JSON types that any of these branches names."""
    named = (schema.get("type", ()) for schema in schemas)
    return {name for kind in named for name in ([kind] if isinstance(kind, str) else kind)}


def constants(schemas: Iterable[JsonObject]) -> list[Json]:
    """The values that any of these branches lists, as its `const` or in its `enum`."""
    return [v for s in schemas for v in ([s["const"]] if "const" in s else s.get("enum", ()))]


def takes_other_keys(schemas: Iterable[JsonObject]) -> bool:
    """Whether a branch says outright that undeclared properties are welcome."""
    return any(
        schema.get("additionalProperties", False) is not False
        or schema.get("unevaluatedProperties", False) is not False
        or "patternProperties" in schema
        for schema in schemas
    )
