"""The bodies of the API, as its OpenAPI document gives them."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from ..core.calls import CallStatus, Consent
from ..core.steps import Path, RunStatus
from ..core.values import Json, JsonObject

Thread = Annotated[str | None, Field(min_length=1, max_length=256)]
KEY = "Idempotency-Key"
KEYED = {
    "parameters": [
        {
            "name": KEY,
            "in": "header",
            "description": "Sent again, it gives the first request's run.",
            "schema": {"type": "string", "minLength": 1, "maxLength": 256},
        }
    ]
}


class _Given(BaseModel):
    # Strict, so that a misspelt field or "false" in quotes is an error and not a default.
    model_config = ConfigDict(extra="forbid", strict=True)


class NewRun(_Given):
    input: str = Field(min_length=1)
    thread: Thread = None
    stream: bool = Field(default=False, description="Answer with server-sent events.")
    background: bool = Field(default=False, description="Answer with 202, and carry it out later.")


class NewCall(_Given):
    arguments: JsonObject = {}
    thread: Thread = None
    background: bool = False


class Decisions(_Given):
    approve: dict[str, bool] = Field(default={}, description="By `tool_call_id`.")


class Settlement(_Given):
    happened: bool = Field(description="Whether the call took effect.")
    result: Json = None


# What is answered. These only describe: a test holds the responses to them.


class Call(BaseModel):
    id: str
    tool: str
    arguments: JsonObject
    status: CallStatus
    result: Json
    error: str | None
    error_type: str | None
    consents: list[Consent]


class Result(BaseModel):
    run_id: str
    trace_id: str
    thread: str | None
    status: RunStatus
    path: Path
    answer: str
    error: str | None
    calls: list[Call]
    model_calls: int
    tokens: int
    latency_ms: float
    recorded: bool = Field(description="False if the store could not be written.")


class _Origin(BaseModel):
    input: str
    caller: str
    started: float
    background: bool
    parent: str | None


class Run(Result, _Origin):
    steps: list[JsonObject] = Field(default=[], description="For operators only.")


class RunSummary(_Origin):
    run_id: str
    trace_id: str
    thread: str | None
    status: RunStatus
    path: Path
    answer: str
    tools: list[str]
    model_calls: int
    tokens: int
    latency_ms: float


class RunPage(BaseModel):
    runs: list[RunSummary]
    next: str | None = Field(description="Pass it as `before` for the next page.")


class Pending(BaseModel):
    runs: list[Result]


class Tool(BaseModel):
    name: str
    version: str
    description: str
    parameters: JsonObject
    returns: JsonObject | None
    read_only: bool
    idempotent: bool


class Tools(BaseModel):
    tools: list[Tool]


class Problem(BaseModel):
    code: str
    message: str


class Error(BaseModel):
    error: Problem


Responses = dict[int | str, dict[str, Any]]

ERRORS: Responses = {"4XX": {"model": Error}, "5XX": {"model": Error}}
ACCEPTED: Responses = {202: {"model": Result, "description": "Accepted: see `Location`."}}
STREAMED: Responses = {200: {"content": {"text/event-stream": {}}}}
