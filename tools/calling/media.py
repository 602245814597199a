"""Taking images and PDFs out of a tool's result, and giving them back to a later tool."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from ...core.attachments import MARKER, MAX_BYTES, MAX_COUNT, Attachment
from ...core.values import Json

_DEPTH = 4
_WIDTH = 200
"""A result is looked into this far. Rows beyond that are data, and not worth the time."""


def without_media(value: Any, run_id: str) -> tuple[Any, tuple[Attachment, ...]]:
    """The result with a marker in place of the bytes of each image or PDF, and those."""
    found: dict[str, Attachment] = {}
    size = 0

    def visit(held: Any, depth: int) -> Any:
        nonlocal size
        if isinstance(held, bytes | bytearray):
            if (attachment := Attachment.of(bytes(held))) is None:
                return held
            size += len(held)
            if size > MAX_BYTES or len(found) == MAX_COUNT:
                return f"[left out: {attachment.media_type}, {len(held)} bytes, over the limit]"
            found[attachment.id] = attachment
            return attachment.marker(run_id)
        if not depth:
            return held
        if isinstance(held, list | tuple) and len(held) <= _WIDTH:
            items = [visit(item, depth - 1) for item in held]
            return items if any(a is not b for a, b in zip(items, held, strict=True)) else held
        if isinstance(held, dict | BaseModel) and len(members := dict(held)) <= _WIDTH:
            new = {k: item for k, v in members.items() if (item := visit(v, depth - 1)) is not v}
            if new and isinstance(held, BaseModel):
                return held.model_dump(by_alias=True, exclude=set(new)) | new
            return members | new if new else held
        return held

    return visit(value, _DEPTH), tuple(found.values())


def with_media(value: Json, known: Mapping[str, Attachment]) -> Json:
    """Arguments with Base64 in place of each text that is only a marker."""
    if isinstance(value, dict):
        return {key: with_media(item, known) for key, item in value.items()}
    if isinstance(value, list):
        return [with_media(item, known) for item in value]
    marker = MARKER.fullmatch(value) if isinstance(value, str) else None
    return known[marker[2]].base64 if marker and marker[2] in known else value
