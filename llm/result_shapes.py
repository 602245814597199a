"""A result's schema in brief, from which the model writes references: `{id, items: [{sku}]}`."""

from ..core.schemas import branches, items, properties, types
from ..core.values import Json, JsonObject, dumps

_CHARS = 500
_FIELDS = 40


def shape_of(schema: JsonObject | None) -> str:
    """The deepest outline that stays short, or nothing if the schema says nothing."""
    if not schema:
        return ""
    shape = ""
    for depth in range(1, 5):
        deeper = _outline([schema], schema, depth, frozenset())
        if shape and len(deeper) > _CHARS:
            break
        shape = deeper
    return shape or " or ".join(sorted(types(branches([schema], schema)) - {"object", "null"}))


def _outline(schemas: list[Json], root: JsonObject, depth: int, above: frozenset[int]) -> str:
    found = branches(schemas, root)
    holders = {id(schema) for schema in found if "properties" in schema or "items" in schema}
    recurs = bool(holders) and holders <= above
    above |= holders
    if fields := properties(found):
        if recurs or not depth:
            return "{…}"
        parts = []
        for name, children in list(fields.items())[:_FIELDS]:
            key = name if name.isascii() and name.isidentifier() else dumps(name)
            inner = _outline(children, root, depth - 1, above)
            parts.append(f"{key}: {inner}" if inner else key)
        return "{" + ", ".join(parts + ["…"] * (len(fields) > _FIELDS)) + "}"
    if items(found) or "array" in types(found):
        return "[" + ("…" if recurs else _outline(items(found), root, depth, above) or "…") + "]"
    return ""
