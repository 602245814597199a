"""What an MCP tool returns, as a result that a model and a plan can read."""

from contextlib import suppress

from mcp import types

from ...core.attachments import Attachment, decoded
from ...core.errors import InputError
from ...core.values import Json, JsonObject, dumps
from .source import structured


def result_schema(schema: JsonObject | None) -> tuple[JsonObject | None, bool]:
    """The result's schema, and whether it is wrapped: SDKs put a scalar under `result`."""
    if schema is None or list(schema.get("properties", ())) != ["result"]:
        return schema, False
    inner = schema["properties"]["result"]
    shared = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    return {**inner, **shared} if isinstance(inner, dict) else None, True


def value_of(result: types.CallToolResult, wrapped: bool) -> Json:
    content = result.structured_content
    blocks = [_block(block) for block in result.content]
    if content is None or (blocks and (content == {} or result.is_error)):
        if blocks and all(isinstance(block, str) for block in blocks):
            return "\n".join(blocks)
        return blocks[0] if len(blocks) == 1 else blocks or None
    if not isinstance(content, dict):
        return content
    if wrapped and "result" in content:
        return _without_media(content["result"])
    # The text usually spells the same data. Where it is prose, it says something more.
    data = dumps(content)
    said = [b for b in blocks if isinstance(b, str) and dumps(b)[1:-1] not in data]
    key = "_text" if "text" in content else "text"
    media = [block for block in blocks if isinstance(block, bytes)]
    more: JsonObject = {key: "\n".join(said), "_attachments": media}
    return _without_media(content) | {name: value for name, value in more.items() if value}


def _block(block: types.ContentBlock) -> Json:
    if isinstance(block, types.TextContent):
        return structured(block.text)
    plain = _without_media(block.model_dump(mode="json", by_alias=True, exclude_none=True))
    is_blob = isinstance(plain, dict) and isinstance(plain.get("resource"), str | bytes)
    return plain["resource"] if is_blob else plain


def _without_media(value: Json) -> Json:
    """Base64 means nothing to a model, and would push the text out. An image or a PDF becomes
    bytes, and so an attachment. A marker takes the place of anything else."""
    if isinstance(value, list):
        return [_without_media(item) for item in value]
    if not isinstance(value, dict):
        return value
    is_media = value.get("type") in ("image", "audio") and "mimeType" in value
    encoded = value.get("data") if is_media else value.get("blob") if "uri" in value else None
    if not isinstance(encoded, str):
        return {key: _without_media(item) for key, item in value.items()}
    with suppress(InputError):
        if Attachment.of(data := decoded(encoded)):
            return data
    size = len(encoded.rstrip("=")) * 3 // 4
    about = ", ".join(str(value[key]) for key in ("uri", "mimeType") if value.get(key))
    return f"[left out: {about}, {size} bytes]"
