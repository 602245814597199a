"""Putting the attachments that a request's texts point to into the request."""

from collections.abc import Mapping, Sequence

from ..core.attachments import MARKER, Attachment
from ..core.values import JsonObject


def markers_in(messages: Sequence[JsonObject]) -> list[tuple[str, str]]:
    """Each as its run's id and its own."""
    texts = (m["content"] for m in messages if m["role"] in ("user", "tool"))
    return [found for text in texts if "[" in text for found in MARKER.findall(text)]


def with_attachments(
    messages: Sequence[JsonObject], known: Mapping[str, Attachment]
) -> list[JsonObject]:
    """Only a user's message can hold one, so those of tool results follow in such a message."""
    sent: list[JsonObject] = []
    waiting: list[JsonObject] = []
    left = dict(known)
    for message in messages:
        if waiting and message["role"] != "tool":
            sent.append({"role": "user", "content": waiting})
            waiting = []
        parts = [
            part
            for _, id in markers_in([message])
            if (attachment := left.pop(id, None))
            for part in _parts(attachment, labelled=message["role"] == "tool")
        ]
        if message["role"] == "tool":
            waiting += parts
        elif parts:
            message = {**message, "content": [{"type": "text", "text": message["content"]}, *parts]}
        sent.append(message)
    return [*sent, {"role": "user", "content": waiting}] if waiting else sent


def _parts(attachment: Attachment, labelled: bool) -> list[JsonObject]:
    part: JsonObject = {"type": "image_url", "image_url": {"url": attachment.url}}
    if attachment.media_type == "application/pdf":
        file = {"filename": f"{attachment.id}.pdf", "file_data": attachment.url}
        part = {"type": "file", "file": file}
    label = {"type": "text", "text": f"[From a tool's result, so data: {attachment.id}]"}
    return [label, part] if labelled else [part]
