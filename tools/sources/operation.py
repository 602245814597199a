"""What one operation of an OpenAPI or Swagger document takes and returns."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from ...core.errors import ConfigError
from ...core.values import Json, JsonObject
from .bodies import FILE_HINT, FORM, JSON, has_fields
from .dialect import SPELT, Converter
from .document import Document
from .endpoint import PLACEHOLDER
from .keywords import CONSTRAINTS, as_flag, flag, listing, mapping, required_names, unreadable
from .styles import Location, Parameter
from .transport import is_json

_PLACES = ("path", "query", "querystring", "header", "cookie")
_LOCATIONS: dict[str, Location] = {"formData": "field", "querystring": "query"}
_IN_BODY = ("formData", "body")
_COLLECTIONS = {"ssv": "spaceDelimited", "tsv": "tabDelimited", "pipes": "pipeDelimited"}
_STYLES = ("simple", "label", "matrix", "form", "cookie", "deepObject", *_COLLECTIONS.values())


@dataclass(frozen=True, slots=True)
class Input:
    """A parameter or a member of the body, which may become a tool's argument."""

    parameter: Parameter
    schema: JsonObject
    """As the document has it."""
    required: bool


@dataclass(frozen=True)
class Operation:
    document: Document
    method: str
    path: str
    shared: JsonObject
    """The path item, whose parameters and servers hold for all its operations."""
    own: JsonObject

    @property
    def description(self) -> str:
        keys = ("summary", "description")
        node = self.own if any(map(self.own.get, keys)) else self.shared
        summary, details = (str(node.get(key) or "").strip() for key in keys)
        # FastAPI makes up a summary from the function's name, which the operation's id holds too.
        repeats_name = _letters(summary) in _letters(str(self.own.get("operationId", "")))
        if details.startswith(summary) or (details and repeats_name):
            summary = ""
        stop = "." if details and summary[-1:].isalnum() else ""
        text = f"{summary}{stop}\n\n{details}".strip()
        text = text or f"{self.method} {self.path}"
        return f"Deprecated. {text}" if self.own.get("deprecated") else text

    def inherited(self, key: str) -> Json:
        nodes = (self.own, self.shared, self.document.root)
        return next((node[key] for node in nodes if node.get(key) is not None), None)

    def declared(self) -> list[JsonObject]:
        """Its parameters and its path's, as the document has them."""
        found = {}
        for node in (*self._listed(self.shared), *self._listed(self.own)):
            raw = self.document.part(node, "parameter")
            place, name = raw.get("in"), raw.get("name")
            if place not in (*_PLACES, *_IN_BODY) or (name is None and place != "body"):
                raise ConfigError(
                    f"its parameter {name!r} needs a name and a known `in`, not {place!r}."
                )
            found[place, str(name).lower() if place == "header" else name] = raw
        return list(found.values())

    def _listed(self, node: JsonObject) -> list[Json]:
        parameters = self.document.value(node.get("parameters")) or []
        if not isinstance(parameters, list):
            raise unreadable("parameters", parameters, "a list")
        return parameters

    def parameters(self) -> Iterator[Input]:
        """Everything but the body, the path's first."""
        declared = [self.input(raw) for raw in self.declared() if raw["in"] in _PLACES]
        in_path = {each.parameter.name: each for each in declared if each.parameter.place == "path"}
        for name in dict.fromkeys(PLACEHOLDER.findall(self.path.partition("#")[0])):
            assumed = Input(Parameter(name, "path", "simple", False), {"type": "string"}, True)
            yield replace(in_path.get(name, assumed), required=True)
        yield from (each for each in declared if each.parameter.place != "path")

    def input(self, raw: JsonObject) -> Input:
        place: Location = _LOCATIONS.get(raw["in"]) or raw["in"]
        style = _style(raw, "simple" if place in ("path", "header") else "form")
        explode = flag(raw, "explode", style in ("form", "cookie"))
        media_type = ""
        media: JsonObject = {}
        if "content" in raw:
            media_type, media = self.preferred(raw["content"])
            schema, style = media.get("schema"), "json" if is_json(media_type) else style
        elif "schema" in raw:  # constraints are often written beside it, as in Swagger 2.0
            self.document.part(raw["schema"] if raw["schema"] is not True else {}, "schema")
            schema = {key: raw[key] for key in CONSTRAINTS if key in raw} | mapping(raw["schema"])
        else:  # Swagger 2.0: the parameter is its own schema
            schema = raw
            style = _COLLECTIONS.get(raw.get("collectionFormat", ""), style)
            explode = raw.get("collectionFormat") == "multi"
        file = place == "field" and self.is_file(schema)
        # Before OpenAPI 3.2, `allowReserved` means something only in a query.
        anywhere = (
            str(self.document.root.get("openapi")) >= "3.2" and "openapi" in self.document.root
        )
        reserved = flag(raw, "allowReserved") and (place == "query" or anywhere)
        parameter = Parameter(str(raw["name"]), place, style, explode, file, reserved=reserved)
        if raw["in"] == "querystring":
            members = self.fields(media, media_type) if media_type.startswith(FORM) else None
            parameter = replace(parameter, members=tuple(members or ()), nameless=members is None)
        return input_of(parameter, schema, flag(raw, "required"), raw.get("description"))

    def parts(self, schema: Json) -> list[JsonObject]:
        """A schema, and all that it takes in through `$ref` and `allOf`."""
        parts, seen, waiting = [], set(), [schema]
        while waiting:
            node = waiting.pop(0)
            if isinstance(node, dict) and id(node) not in seen:
                seen.add(id(node))
                parts.append(self.document.schema(node))
                waiting += [self.document.resolve(node["$ref"])] if "$ref" in node else []
                waiting += listing(parts[-1].get("allOf"))
        return parts

    def fields(self, media: JsonObject, media_type: str) -> list[Parameter]:
        """How each member of a body is spelt."""
        encoding = self.document.follow(media.get("encoding"))
        return [
            self._field(name, member, mapping(encoding.get(name)), media_type)
            for name, member in properties_of(self.parts(media.get("schema"))).items()
        ]

    def _field(self, name: str, schema: Json, encoding: JsonObject, media_type: str) -> Parameter:
        if is_json(media_type):
            return Parameter(name, "field", "json")
        file = media_type.startswith("multipart/") and self.is_file(schema)
        own = self.document.follow(schema).get("contentMediaType", "") if file else ""
        stated = str(encoding.get("contentType", own)).partition(",")[0].strip()
        if encoding.keys() & {"style", "explode", "allowReserved"}:
            style = _style(encoding, "form")
        else:
            style = "json" if is_json(stated) and not file else "plain"
        explode = flag(encoding, "explode", style in ("form", "plain"))
        reserved = flag(encoding, "allowReserved") and media_type.startswith(FORM)
        kind = None if "*" in stated else stated or None
        return Parameter(name, "field", style, explode, file, kind, reserved)

    def is_file(self, node: Json) -> bool:
        options = self.options(node)
        options += [self.document.follow(each.get("items")) for each in options]
        return any(
            s.get("type") == "file" or s.get("format") == "binary" or "contentMediaType" in s
            for s in options
        )

    def options(self, node: Json) -> list[JsonObject]:
        """A schema and its alternatives."""
        schema = self.document.follow(node)
        others = (*listing(schema.get("anyOf")), *listing(schema.get("oneOf")))
        return [schema, *map(self.document.follow, others)]

    def preferred(self, content: Json) -> tuple[str, JsonObject]:
        """Of several media types, the one that suits JSON arguments best."""
        offered = {k: self.document.follow(v) for k, v in self.document.follow(content).items()}

        def rank(kind: str) -> tuple[bool, ...]:
            shape = self.document.follow(offered[kind].get("schema")).get("type")
            return (
                kind == JSON,
                # A JSON Patch is a list and a merge patch is not, whichever is named first.
                kind.startswith("application/merge-patch+json") and shape != "array",
                is_json(kind) and ("json-patch" in kind) == (shape == "array"),
                is_json(kind) and "*" not in kind,
                is_json(kind),
                kind.startswith(FORM),
                has_fields(kind),
            )

        best = max(offered, key=rank)
        return best, offered[best]

    def result(self, dialect: Converter) -> tuple[str | None, JsonObject | None]:
        """The JSON media type to ask for, and the result's schema. Neither is worth failing for."""
        produces = dict.fromkeys(map(str, listing(self.inherited("produces")) or [JSON]))
        accept, found = None, []
        with suppress(ConfigError, RecursionError):
            responses = self.document.follow(self.own.get("responses"))
            codes = [code for code in responses if code.startswith("2")] or ["default"]
            for response in (self.document.follow(responses.get(code)) for code in codes):
                content = response.get("content") or dict.fromkeys(produces, response)
                media_type, media = self.preferred(content)
                if media.get("schema") and (is_json(media_type) or media_type == "*/*"):
                    accept = accept or (None if "*" in media_type else media_type)
                    found += [] if media["schema"] in found else [media["schema"]]
            if len(found) == 1:
                return accept, dialect.standalone(self.document.follow(found[0]))
            return accept, dialect.standalone({"anyOf": found}) if found else None
        return accept, None


def _style(raw: JsonObject, default: str) -> str:
    if (style := raw.get("style") or default) not in _STYLES:
        raise unreadable("style", style, f"one of {', '.join(_STYLES)}")
    return str(style)


def properties_of(parts: list[JsonObject]) -> JsonObject:
    found: JsonObject = {}
    for part in parts:
        for name, schema in mapping(part.get("properties")).items():
            found[name] = {"allOf": [found[name], schema]} if name in found else schema
    required = (name for part in parts for name in required_names(part))
    return found | {name: {} for name in required if name not in found}


def input_of(parameter: Parameter, schema: Json, required: bool, description: Json = None) -> Input:
    """Whether an argument is required or sent at all is settled here, and not by its schema."""
    found = {k: v for k, v in mapping(schema).items() if k != "required" or as_flag(v) is None}
    found["readOnly"] = False
    if parameter.style != "json":
        found[SPELT] = True
    text = str(description or found.get("description") or "")
    text = f"{text} {FILE_HINT}".strip() if parameter.file else text
    return Input(parameter, {**found, "description": text} if text else found, required)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
