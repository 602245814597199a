"""From the schemas of real OpenAPI documents to JSON Schema 2020-12."""

import re
from functools import partial
from typing import Literal

from ...core.errors import ConfigError
from ...core.values import Json, JsonObject, clip, dumps
from .document import Document
from .keywords import (
    as_flag,
    compiles,
    flag,
    listing,
    mapping,
    mend,
    or_null,
    plain_keyword,
    required_names,
    unreadable,
    without_null,
)
from .source import log, unused

MERGED = "x-toolrail-merged"
"""Marks the schema of a merge patch, in which null removes an optional member."""
SPELT = "x-toolrail-spelt"
"""Marks the schema of a value that travels as plain text, which has no word for null."""

_MEMBERS = ("additionalProperties", "unevaluatedProperties")
_ONE = {"items", "not", "if", "then", "else", "contains", "propertyNames", "unevaluatedItems"}
_SEVERAL = ("allOf", "anyOf", "oneOf", "prefixItems")
_NAMED = ("properties", "patternProperties")
_DEPENDENT = ("dependencies", "dependentRequired", "dependentSchemas")
_DEFINITIONS = "#/$defs/"


class Converter:
    """Converts one document's schemas, each shared definition once."""

    def __init__(self, document: Document, omit: Literal["readOnly", "writeOnly"]) -> None:
        self._document = document
        self._omit = omit
        # Only arguments are validated, so a result's schema can do without a constraint.
        self._strict = omit == "readOnly"
        self._names: dict[tuple[str, bool], str] = {}
        self._references: dict[str, tuple[str, bool]] = {}
        self._definitions: dict[str, tuple[Json, list[str]]] = {}
        self._warned: set[str] = set()

    def standalone(self, raw: JsonObject) -> JsonObject:
        """The converted schema, with just the definitions that it needs."""
        waiting: list[str] = []
        schema: JsonObject = self._convert(raw, waiting)
        needed: JsonObject = {}
        while waiting:
            name = waiting.pop()
            if name not in needed:
                needed[name], further = self._definition(name)
                waiting += further
        return {**schema, "$defs": needed} if needed else schema

    def omitted(self, raw: JsonObject, seen: frozenset[int] = frozenset()) -> set[str]:
        """The properties that never travel in this direction, with those of its `allOf`."""
        follow = self._document.follow
        properties = follow(raw.get("properties")).items()
        names = {name for name, item in properties if flag(follow(item), self._omit)}
        for member in listing(raw.get("allOf")):
            if id(member) not in seen:
                names |= self.omitted(follow(member), seen | {id(member)})
        return names

    def _definition(self, name: str) -> tuple[Json, list[str]]:
        if name not in self._definitions:
            used: list[str] = []
            reference, merged = self._references[name]
            schema = self._convert(self._document.resolve(reference), used, merged)
            self._definitions[name] = (schema, used)
        return self._definitions[name]

    def _name(self, reference: str, merged: bool) -> str:
        key = (reference, merged)
        if key not in self._names:
            name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2], flags=re.ASCII)
            name = unused(name or "root", self._references)
            self._names[key], self._references[name] = name, key
        return self._names[key]

    def _convert(
        self, raw: Json, used: list[str], merged: bool = False, inherited: set[str] | None = None
    ) -> Json:
        notes: list[str] = []
        if not isinstance(raw, dict):
            if raw is not None and as_flag(raw) is None:
                self._unchecked(notes, "schema", raw)
            return {} if as_flag(raw) is None else as_flag(raw)
        raw = self._document.schema(raw)
        merged = merged or MERGED in raw
        omitted = self.omitted(raw) | (inherited or set())
        schema: JsonObject = {}
        for key, value in raw.items():
            try:
                if key in _NAMED:
                    schema[key] = self._members(key, raw, used, merged, omitted, notes)
                elif (nested := self._nested(key, raw, used, merged, omitted)) is not None:
                    schema |= nested
                else:
                    schema |= plain_keyword(key, value, partial(self._unchecked, notes))
            except ConfigError:
                if self._strict:
                    raise
        if required := [name for name in required_names(raw) if name not in omitted]:
            schema["required"] = required
        if notes:
            schema["description"] = " ".join([schema.get("description", ""), *notes]).strip()
        mend(schema, raw)
        if SPELT in raw:
            return without_null(schema)
        return or_null(schema) if flag(raw, "nullable") or flag(raw, "x-nullable") else schema

    def _nested(
        self, key: str, raw: JsonObject, used: list[str], merged: bool, omitted: set[str]
    ) -> JsonObject | None:
        """What a keyword that holds schemas becomes. `None` for any other keyword."""
        value = raw[key]
        if value is None:
            return None
        if key == "$ref":
            used.append(self._name(str(value), merged))
            return {key: _DEFINITIONS + used[-1]}
        if key in _SEVERAL or (key == "items" and isinstance(value, list)):
            if not isinstance(value, list):
                raise unreadable(key, value, "a list")
            # A merge patch replaces a list whole, so null removes nothing inside one.
            within = merged and key.endswith("Of")
            inherited = omitted if key == "allOf" else None
            members = [self._convert(each, used, within, inherited) for each in value]
            return {_list_keyword(key, raw): members} if members else {}
        if key in _MEMBERS:
            member = self._convert(value, used, merged)
            return {key: or_null(member) if merged else member}
        if key in _ONE:
            return {key: self._convert(value, used)}
        if key in _DEPENDENT:
            names = {k: v for k, v in mapping(value).items() if isinstance(v, list)}
            rest = {k: self._convert(v, used) for k, v in mapping(value).items() if k not in names}
            return {k: v for k, v in zip(_DEPENDENT[1:], (names, rest), strict=True) if v}
        return None

    def _members(
        self,
        key: str,
        raw: JsonObject,
        used: list[str],
        merged: bool,
        omitted: set[str],
        notes: list[str],
    ) -> JsonObject:
        if not isinstance(raw[key] or {}, dict):
            raise unreadable(key, raw[key], "a mapping")
        required = required_names(raw) if merged else ()
        found = {}
        for name, item in mapping(raw[key]).items():
            if key == "patternProperties" and not compiles(name):
                self._unchecked(notes, key, name)
            elif name not in omitted:
                member = self._convert(item, used, merged)
                found[name] = or_null(member) if merged and name not in required else member
        return found

    def _unchecked(self, notes: list[str], key: str, value: Json) -> None:
        """The model is told in words what the validator cannot check, and the developer too."""
        stated = f"{key}: {clip(value if isinstance(value, str) else dumps(value), 200)}"
        notes.append(f"({stated})")
        if self._strict and stated not in self._warned:
            self._warned.add(stated)
            log.warning("%s: only the service can check %r", self._document.name, stated)


def _list_keyword(key: str, raw: JsonObject) -> str:
    if key == "oneOf" and "anyOf" not in raw:
        # Real documents' alternatives overlap, and "exactly one" would refuse what they accept.
        exclusive = all(set(mapping(member)) == {"required"} for member in raw[key])
        return key if exclusive else "anyOf"
    return "prefixItems" if key == "items" else key
