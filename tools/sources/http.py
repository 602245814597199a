"""`http_tool`: one HTTP endpoint as a tool."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from typing import Any, Unpack

import pydantic

from ...core.errors import ConfigError
from ...core.values import Json, JsonObject, dumps
from ..options import CommonOptions
from ..schema import Arguments
from ..tool import Tool
from .bodies import FORM, JSON
from .credentials import Headers, constants
from .endpoint import PLACEHOLDER, Endpoint
from .keywords import mapping
from .source import CONTEXT, Importer, Options, check_options, invalid
from .styles import Parameter
from .transport import BODILESS, MAX_BYTES, READS, Client, web_url

_METHODS = (*READS, "POST", "PUT", "PATCH", "DELETE")
# With one of these, the app has said which values a placeholder takes, slashes included.
_SHAPES = {"pattern", "enum", "const"}


def http_tool(
    name: str,
    url: str,
    *,
    method: str = "POST",
    parameters: JsonObject | type[pydantic.BaseModel] | None = None,
    query: Sequence[str] = (),
    form: bool = False,
    headers: Headers = None,
    prefix: str = "",
    options: Options = None,
    max_bytes: int = MAX_BYTES,
    **tool_options: Unpack[CommonOptions],
) -> Tool:
    """Make a tool of one HTTP endpoint.

    Args:
        name: The tool's name.
        url: Where to send the request. Arguments fill its `{placeholders}`.
        method: The HTTP method. It sets the defaults of `read_only` and `idempotent`.
        parameters: A JSON Schema or a Pydantic class. By default, one text for each placeholder
            and each name in `query`.
        query: The arguments that go in the query. The others go in the body, unless the method
            has none, as GET and DELETE.
        form: Send the body as a form, not as JSON.
        headers: Sent with each call. A value is text, `{"env": NAME}` or a function of the
            `Context`.
        prefix: Put before the name.
        options: `Tool`'s options by name pattern, which win over `tool_options`.
        max_bytes: The largest reply that is accepted.
        **tool_options: Any other option of `Tool`.
    """
    try:
        check_options(tool_options)
        constants(headers)
        if (method := str(method).upper()) not in _METHODS:
            raise ConfigError(f"method must be one of {', '.join(_METHODS)}, not {method!r}.")
        origin, path = _split(url)
        in_path = PLACEHOLDER.findall(path)
        in_query = [query] if isinstance(query, str) else query
        schema = _schema(parameters, in_path, in_query)
        has_body = method not in BODILESS
        declared = {k: mapping(v) for k, v in schema.get("properties", {}).items()}
        shaped = {name for name, each in declared.items() if each.keys() & _SHAPES}
        endpoint = Endpoint(
            method=method,
            base=web_url(origin, "url"),
            path=path,
            parameters={n: Parameter(n, "query", "plain") for n in in_query}
            | {n: Parameter(n, "path", "simple", explode=False) for n in in_path},
            rest="field" if has_body else "query",
            media_type=FORM if form else JSON,
            always_body=has_body,
            defaults={k: v["default"] for k, v in declared.items() if "default" in v},
            headers=headers,
            single_steps=set(in_path) - shaped,
        )
        found: dict[str, Any] = {
            "name": prefix + name,
            **endpoint.tool_fields(Client(max_bytes)),
            **tool_options,
        }
        found |= Importer(prefix, options).options(name)
    except ConfigError as error:
        raise ConfigError(f"Tool {name!r}: {error}") from None
    if isinstance(parameters, type):
        found["handler"] = _validated(found["handler"], parameters)
    return Tool(**{"parameters": schema, **found})


def _split(url: str) -> tuple[str, str]:
    parts = re.fullmatch(r"([^/]*//[^/?#]*)(.*)", str(url).strip())
    if parts and "{" in parts[1]:
        raise ConfigError("an argument cannot choose the host: move its placeholder to the path.")
    return (parts[1], parts[2]) if parts else ("", "")


def _schema(
    parameters: JsonObject | type[pydantic.BaseModel] | None,
    in_path: Sequence[str],
    in_query: Sequence[str],
) -> JsonObject:
    if parameters is None:
        texts = {name: {"type": "string"} for name in (*in_path, *in_query)}
        parameters = {"type": "object", "properties": texts}
    arguments = Arguments(parameters, hidden=())
    for name in (*in_path, *in_query):
        if arguments.names is not None and name not in arguments.names:
            raise ConfigError(f"the URL takes {name!r}, which is not one of its parameters.")
    required = list(dict.fromkeys([*arguments.schema.get("required", ()), *in_path]))
    return {**arguments.schema, "required": required} if required else arguments.schema


def _validated(
    send: Callable[..., Awaitable[Json]], model: type[pydantic.BaseModel]
) -> Callable[..., Awaitable[Json]]:
    """Runs the class's own validators, and then sends the arguments unchanged."""

    @wraps(send)
    async def call(**arguments: Any) -> Json:
        try:
            model.model_validate_json(dumps({k: v for k, v in arguments.items() if k != CONTEXT}))
        except pydantic.ValidationError as error:
            raise invalid(error) from None
        return await send(**arguments)

    return call
