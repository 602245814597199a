"""The service's keys and limits: the `server:` section of an app file, and its variables."""

import json
import os
from os import PathLike
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    field_validator,
)

from ..appfile import read_section
from ..core.caller import Caller
from ..core.errors import ConfigError
from ..core.yaml_file import Map, Seq, typed

KEYS = "TOOLRAIL_API_KEYS"
TEMPORAL = "TOOLRAIL_TEMPORAL"
TRACE_URL = "TOOLRAIL_TRACE_URL"
_PROBLEMS = {
    "extra_forbidden": "there is no such setting",
    "model_type": "a mapping of names and values is expected",
    "tuple_type": "a list is expected",
}

Names = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, hide_input_in_errors=True
    )


class ApiKey(_Section):
    """A key, and the caller that it stands for."""

    key: SecretStr
    id: str = Field(min_length=1)
    tenant: str = ""
    scopes: Names = ()
    attributes: dict[str, Any] = {}

    @field_validator("key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        text = key.get_secret_value().strip()  # a key read from a file ends in a line break
        if not text or not (text.isascii() and text.isprintable()):
            raise ValueError("a key is printable ASCII, and not empty")
        return SecretStr(text)

    @property
    def caller(self) -> Caller:
        return Caller(self.id, self.tenant, self.scopes, self.attributes)


class Temporal(_Section):
    address: str = Field(min_length=1)
    namespace: str = "default"
    task_queue: str = "toolrail"
    tls: bool = False
    api_key: SecretStr | None = None


class Settings(_Section):
    keys: tuple[ApiKey, ...] = ()
    max_body_bytes: PositiveInt = 2**20
    receive_seconds: PositiveFloat = 30.0
    """For a client to send one whole request. The answer may take any time."""
    requests_per_minute: PositiveInt | None = None
    """Of one caller, in one process."""
    max_runs: PositiveInt = 2_000
    """In flight, in one process."""
    drain_seconds: PositiveFloat = 25.0
    public_metrics: bool = True
    """Whether /metrics is served without a key."""
    trace_url: str | None = None
    """Where the console links a run's trace, as in http://localhost:16686/trace/{trace_id}."""
    temporal: Temporal | None = None

    @field_validator("trace_url")
    @classmethod
    def _links_a_trace(cls, url: str | None) -> str | None:
        if url and not (url.startswith(("http://", "https://")) and "{trace_id}" in url):
            raise ValueError("it starts with http:// or https://, and holds {trace_id}")
        return url

    @field_validator("keys")
    @classmethod
    def _distinct(cls, keys: tuple[ApiKey, ...]) -> tuple[ApiKey, ...]:
        owners: dict[SecretStr, ApiKey] = {}
        for each in keys:
            if (first := owners.setdefault(each.key, each)) is not each:
                raise ValueError(f"{first.id!r} and {each.id!r} have the same key")
        return keys

    @classmethod
    def read(cls, app_file: str | PathLike[str] | None = None) -> Self:
        """From the app file, with what the environment adds. Raises `ConfigError`."""
        node = read_section(app_file, "server") if app_file else None
        section = {} if node is None else typed(node, cls.model_json_schema())
        written = cls._checked(section, str(app_file), node)
        values = {**vars(written)}
        values["keys"] += cls._checked(_keys_in_environment(), KEYS).keys
        if address := os.environ.get(TEMPORAL, "").strip():
            given = vars(written.temporal) if written.temporal else {}
            values["temporal"] = {**given, "address": address}
        if url := os.environ.get(TRACE_URL, "").strip():
            values["trace_url"] = cls._checked({"trace_url": url}, TRACE_URL).trace_url
        return cls._checked(values, KEYS)

    @classmethod
    def _checked(cls, values: Any, where: str, node: Any = None) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = error.errors()
        # A misspelt name also leaves the right one missing.
        first = next((p for p in problems if p["type"] == "extra_forbidden"), problems[0])
        for part in first["loc"]:
            if isinstance(node, Map) and part in node:
                where, node = node.where(str(part)), node[str(part)]
            elif isinstance(node, Seq) and isinstance(part, int):
                where, node = node.where(part), node[part]
        place = ".".join(map(str, first["loc"])) or "server"
        problem = _PROBLEMS.get(first["type"], first["msg"].removeprefix("Value error, "))
        if first["type"] == "extra_forbidden" and place.startswith("keys."):
            # That name may be the key itself.
            place, problem = "keys", f"an entry has only {', '.join(ApiKey.model_fields)}"
        raise ConfigError(f"{where}: {place}: {problem}.")


def _keys_in_environment() -> dict[str, Any]:
    if not (text := os.environ.get(KEYS, "").strip()):
        return {}
    try:
        return {"keys": json.loads(text)}
    except ValueError:
        example = '[{"key": "...", "id": "shop", "scopes": ["operator"]}]'
        raise ConfigError(f"{KEYS} is a JSON list, as in {example}.") from None
