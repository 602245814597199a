"""The arguments that an operation's request body becomes."""

import re
from dataclasses import dataclass, field, replace

from ...core.errors import ConfigError
from ...core.values import Json, JsonObject
from .bodies import BINARY, FORM, JSON, MULTIPART, has_fields
from .dialect import MERGED, Converter
from .keywords import as_flag, flag, listing, mapping, required_names
from .operation import Input, Operation, input_of, properties_of
from .source import unused
from .styles import Parameter
from .transport import BODILESS, is_json

# What constrains an object as a whole, and would be lost if its members became arguments.
_WHOLE = {"oneOf", "anyOf", "not", "if", "enum", "const", "minProperties", "maxProperties"}
_WHOLE |= {"patternProperties", "propertyNames", "dependentRequired", "dependentSchemas"}
_WHOLE |= {"dependencies"}


@dataclass(slots=True)
class RequestBody:
    """An operation's request body, as arguments."""

    media_type: str = JSON
    inputs: list[Input] = field(default_factory=list)
    fields: list[Parameter] = field(default_factory=list)
    others: Json = False
    """The schema of the members that it does not name."""
    always: bool = False
    needs: list[str] = field(default_factory=list)
    """The required members of a body that may be left out."""


def body_of(operation: Operation, dialect: Converter) -> RequestBody:
    declared = operation.declared()
    consumes = [str(kind) for kind in listing(operation.inherited("consumes"))]
    if form := [operation.input(raw) for raw in declared if raw["in"] == "formData"]:
        fields = [each.parameter for each in form]
        multipart = any(f.file for f in fields) or (MULTIPART in consumes and FORM not in consumes)
        return RequestBody(
            MULTIPART if multipart else FORM, _with_filenames(operation, form), fields
        )
    request = operation.document.part(operation.own.get("requestBody"), "requestBody")
    for raw in declared:
        if raw["in"] == "body":
            request = {**raw, "content": dict.fromkeys(consumes or [JSON], raw)}
    if request.get("content"):
        return _body(operation, request, dialect)
    if "schema" in request:
        raise ConfigError("its requestBody needs its schema under `content` and a media type.")
    return RequestBody()


def _body(operation: Operation, request: JsonObject, dialect: Converter) -> RequestBody:
    media_type, media = operation.preferred(request["content"])
    schema = mapping(media.get("schema"))
    if "*" in media_type:
        binary = operation.is_file(schema) or media_type.startswith(("image", "audio", "video"))
        media_type = BINARY if binary else JSON
    if not (is_json(media_type) or has_fields(media_type)):
        return _raw_body(operation, request, media_type, schema)
    merged = "merge-patch" in media_type
    parts = operation.parts(schema)
    fields = operation.fields(media, media_type)
    plain = all(p.get("type", "object") == "object" and not p.keys() & _WHOLE for p in parts)
    if not (plain and any(part.get("properties") for part in parts)):
        whole = Parameter("body", "body", "json" if is_json(media_type) else "plain")
        schema = {**schema, MERGED: True} if merged else schema
        return RequestBody(media_type, [_whole(whole, request, schema)], fields)

    properties = properties_of(parts)
    omitted = {name for part in parts for name in dialect.omitted(part)}
    required = [name for part in parts for name in required_names(part) if name not in omitted]
    others = _other_members(parts)
    if merged:
        properties = {k: _merged(v, removable=k not in required) for k, v in properties.items()}
        others = _merged(others, removable=True) if isinstance(others, dict) else others
    mandatory = flag(request, "required")
    inputs = [
        input_of(each, properties[each.name], mandatory and each.name in required)
        for each in fields
        if each.name not in omitted
    ]
    needs = [] if mandatory else required
    expected = is_json(media_type) and operation.method not in BODILESS and not needs
    inputs = [_needed(each) if each.parameter.name in needs else each for each in inputs]
    inputs = _with_filenames(operation, inputs)
    return RequestBody(media_type, inputs, fields, others, mandatory or expected, needs)


def _raw_body(
    operation: Operation, request: JsonObject, media_type: str, schema: JsonObject
) -> RequestBody:
    """XML, text or a file: the argument is the content itself."""
    file = operation.is_file(schema) or not (schema or media_type.startswith("text/"))
    if operation.document.follow(schema).get("type") != "string":
        schema = {"type": "string", "description": f"The body, as {media_type}."}
    whole = Parameter("body", "body", file=file)
    return RequestBody(media_type, [_whole(whole, request, schema)], [whole])


def _whole(parameter: Parameter, request: JsonObject, schema: JsonObject) -> Input:
    return input_of(parameter, schema, flag(request, "required"), request.get("description"))


def _other_members(parts: list[JsonObject]) -> Json:
    for part in parts:
        is_open = "discriminator" in part or flag(part, "x-kubernetes-preserve-unknown-fields")
        stated = part.get("additionalProperties", part.get("unevaluatedProperties", is_open))
        if isinstance(stated, dict):
            return stated
        if as_flag(stated):
            return True
    return False


def _merged(schema: Json, removable: bool) -> JsonObject:
    return {**mapping(schema), MERGED: True, **({"nullable": True} if removable else {})}


def _needed(each: Input) -> Input:
    """Not every model reads `dependentRequired`."""
    text = f"{each.schema.get('description', '')} Required if a body is sent.".strip()
    return replace(each, schema={**each.schema, "description": text})


def _with_filenames(operation: Operation, inputs: list[Input]) -> list[Input]:
    """A way to name each upload: the form's own field for that, or else one more argument."""
    files = [each for each in inputs if each.parameter.file]
    taken = {each.parameter.name for each in inputs}
    own = next((e for e in inputs if re.fullmatch(r"(?i)file_?name", e.parameter.name)), None)
    if own and len(files) == 1:
        naming = replace(own.parameter, names_file=files[0].parameter.name)
        return [replace(own, parameter=naming) if each is own else each for each in inputs]
    added = []
    for file in files:
        name = file.parameter.name
        schema: JsonObject = {"type": "string"}
        if any(each.get("type") == "array" for each in operation.options(file.schema)):
            schema = {"type": "array", "items": schema}
        naming = Parameter(unused(f"{name}_filename", taken), "field", names_file=name, sent=False)
        added.append(input_of(naming, schema, False, f"The file name of {name}, with extension."))
    return inputs + added
