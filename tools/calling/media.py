"""Taking images and PDFs out of a tool's result, and giving them back to a later tool."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from ...core.attachments import MARKER, MAX_BYTES, MAX_COUNT, Attachment
from ...core.values import Json, map_texts

_DEPTH = 4
_WIDTH = 200
"""A result is looked into this far. Rows beyond that are data, and not worth the time."""


def without_media(value: Any, run_id: str) -> tuple[Any, tuple[Attachment, ...]]:
    """The result with a marker in place of each image or PDF, and those files as attachments."""
    media = _Media(run_id)
    return media.marked(value, _DEPTH), tuple(media.found.values())


class _Media:
    def __init__(self, run_id: str) -> None:
        self._run_id, self._size = run_id, 0
        self.found: dict[str, Attachment] = {}

    def marked(self, held: Any, depth: int) -> Any:
        if isinstance(held, bytes | bytearray):
            return self._marker(held)
        if not depth or isinstance(held, str):
            return held
        if isinstance(held, list | tuple) and len(held) <= _WIDTH:
            items = [self.marked(item, depth - 1) for item in held]
            return items if any(a is not b for a, b in zip(items, held, strict=True)) else held
        if isinstance(held, dict | BaseModel) and len(members := dict(held)) <= _WIDTH:
            new = {k: it for k, v in members.items() if (it := self.marked(v, depth - 1)) is not v}
            if new and isinstance(held, BaseModel):
                return held.model_dump(by_alias=True, exclude=set(new)) | new
            return members | new if new else held
        return held

    def _marker(self, data: bytes | bytearray) -> str | bytes | bytearray:
        if (attachment := Attachment.of(bytes(data))) is None:
            return data
        self._size += len(data)
        if self._size > MAX_BYTES or len(self.found) == MAX_COUNT:
            return f"[left out: {attachment.media_type}, {len(data)} bytes, over the limit]"
        self.found[attachment.id] = attachment
        return attachment.marker(self._run_id)


def with_media(value: Json, known: Mapping[str, Attachment]) -> Json:
    """Arguments with Base64 in place of each text that is only a marker."""

    def restored(text: str) -> str:
        marker = MARKER.fullmatch(text)
        return known[marker[2]].base64 if marker and marker[2] in known else text

    return map_texts(value, restored)
