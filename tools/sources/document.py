"""Reading an OpenAPI document, and following its references."""

import asyncio
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from yarl import URL

from ...core import schemas
from ...core.errors import ConfigError, ToolError
from ...core.values import Json, JsonObject, clip
from . import lifetime
from .credentials import split_login
from .syntax import parse
from .transport import Client, HttpRequest, same_origin, web_url

Source: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]

_MAX_BYTES = 100_000_000
_FETCH_SECONDS = 30
# Schema keywords whose value is no schema, though documents put a `$ref` there too.
_REFERRING = ("properties", "required", "enum", "allOf", "anyOf", "oneOf")


class Document:
    def __init__(self, source: Source, headers: Mapping[str, str] | None = None) -> None:
        """`headers` are for fetching it, if it is at a URL."""
        self.url: URL | None = None
        self._headers = dict(headers or {})
        if isinstance(source, Mapping):
            self.name, self._address = "The OpenAPI document", ""
            # Another YAML loader may have left dates, and numbers as keys.
            self.root = json.loads(json.dumps(dict(source), default=str))
        elif is_url(source):
            self.url, login = split_login(web_url(str(source), "source"))
            self._headers |= login
            self.name, self._address = str(self.url.with_query(None)), str(self.url)
            self.root = self._read(self._address, self.name)
        elif isinstance(source, str | os.PathLike):
            self.name, self._address = str(source), Path(source).expanduser().resolve().as_uri()
            self.root = self._read(self._address, self.name)
        else:
            raise ConfigError(f"source is a path, a URL or a dict, not a {type(source).__name__}.")
        self._files: dict[str, Json] = {self._address: self.root}

    def resolve(self, reference: str) -> Json:
        location, _, pointer = reference.partition("#")
        root = self._file(urljoin(self._address, location)) if location else self.root
        target = schemas.resolve(f"#{pointer}", root)
        if target is None and "/" in pointer:
            # The way there may lead through another reference, as in `schemas: {$ref: all.yaml}`.
            parent, _, last = reference.rpartition("/")
            with suppress(ConfigError, RecursionError):
                target = schemas.resolve(f"#/{last}", self.value({"$ref": parent}))
        if target is None:
            raise ConfigError(f"the reference {reference!r} points at nothing.")
        return target

    def value(self, node: Json) -> Json:
        """What a node stands for. Its own keys win over those of its `$ref`."""
        seen = set()
        while isinstance(node, dict) and isinstance(reference := node.get("$ref"), str):
            if reference in seen:
                raise ConfigError(f"the reference {reference!r} leads back to itself.")
            seen.add(reference)
            target = self.resolve(reference)
            own = {key: value for key, value in node.items() if key != "$ref"}
            node = {**target, **own} if own and isinstance(target, dict) else target
        return node

    def follow(self, node: Json) -> JsonObject:
        """The object that a node stands for, or an empty one."""
        found = self.value(node)
        return found if isinstance(found, dict) else {}

    def part(self, node: Json, what: str) -> JsonObject:
        """Like `follow`, for a part without which a request would go out incomplete."""
        found = self.value(node)
        if not isinstance(found, dict | None):
            raise ConfigError(f"its {what} must be a mapping, not {clip(repr(found), 100)}.")
        return found or {}

    def schema(self, raw: JsonObject) -> JsonObject:
        """A schema, with the references followed that stand for a keyword's whole value."""
        return raw | {key: self.value(raw[key]) for key in _REFERRING if key in raw}

    def _file(self, address: str) -> Json:
        if address not in self._files:
            name = urlsplit(address).path.rpartition("/")[2]
            if not self._is_beside(address):
                raise ConfigError(f"it refers to {name!r}, outside the document's folder or site.")
            self._files[address] = _anchored(self._read(address, name), address)
        return self._files[address]

    def _is_beside(self, address: str) -> bool:
        """A document may come from anyone, so it cannot have other files or hosts read."""
        if self.url is not None:
            return same_origin(URL(address), self.url)
        if not (self._address and address.startswith("file:///")):
            return False
        return _path(address).resolve().is_relative_to(_path(self._address).parent)

    def _read(self, address: str, name: str) -> Json:
        try:
            if self.url is None:
                return parse(_path(address).read_bytes(), name)
            return parse(lifetime.loop.run(self._fetch(address)), name)
        except TimeoutError:
            raise ConfigError(f"{name} did not arrive within {_FETCH_SECONDS} s.") from None
        except OSError as error:
            raise ConfigError(f"{name} cannot be read: {error.strerror}.") from None
        except ToolError as error:
            raise ConfigError(f"{name} cannot be fetched: {error}") from None

    async def _fetch(self, address: str) -> bytes:
        client = Client(_MAX_BYTES)
        request = HttpRequest("GET", URL(address), self._headers)
        request.redactor.notice([*self._headers.items(), *request.url.query.items()])
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                _, body = await client.send(request)
                return body
        finally:
            await client.close()


def is_url(source: object) -> bool:
    return isinstance(source, str) and source.lower().startswith(("http://", "https://"))


def _path(address: str) -> Path:
    return Path(url2pathname(urlsplit(address).path))


def _anchored(node: Json, address: str) -> Json:
    """A second file, with its references made to mean the same from anywhere."""
    if isinstance(node, list):
        return [_anchored(item, address) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: urljoin(address, item)
        if key == "$ref" and isinstance(item, str)
        else _anchored(item, address)
        for key, item in node.items()
    }
