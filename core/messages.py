"""What is said to and by the model, and what a thread remembers."""

from dataclasses import dataclass, field
from typing import Literal

from .calls import Attempt
from .values import Json, JsonObject


@dataclass(frozen=True, slots=True)
class Proposal:
    """One tool call as the model asked for it."""

    id: str
    """Nine letters or digits, minted here: the id that goes back to the provider."""
    tool: str
    """The catalog's name, or the model's own word if there is no such tool."""
    arguments: JsonObject
    """Empty if `problem` is set."""
    problem: str | None = None
    repairs: tuple[str, ...] = ()
    provider_id: str = ""
    extra: JsonObject = field(default_factory=dict)
    """Provider fields to send back unchanged, such as a thought signature."""


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str
    proposals: tuple[Proposal, ...] = ()
    answers: str = ""
    """For a tool message, the id of its proposal."""
    extra: JsonObject = field(default_factory=dict)
    """Provider fields to send back unchanged, such as `reasoning_content`."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """One model call: the exact request, every attempt, and the raw reply."""

    messages: tuple[JsonObject, ...]
    """As sent, in the Chat Completions format."""
    tools: tuple[str, ...]
    """The versions of the tool definitions sent. The store keeps each definition once."""
    attempts: tuple[Attempt, ...] = ()
    model: str = ""
    reply: Json = None
    """The body of the reply in the Chat Completions format; `None` if every attempt failed."""
    input_tokens: int = 0
    """All of the prompt, with what was read from the provider's cache or written to it."""
    output_tokens: int = 0
    """All of the reply, with its reasoning."""
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0
    response_id: str = ""
    response_model: str = ""
    """The model that the provider says has answered, often with its version."""
    options: JsonObject = field(default_factory=dict)
    """The request's model and sampling options, as sent."""


@dataclass(frozen=True, slots=True)
class Recall:
    """What a run takes from its thread's earlier turns."""

    history: tuple[Message, ...] = ()
    """What the model sees of them."""
    recent: tuple[str, ...] = ()
    """The last things said, and `used` the last tools, which guide the choice of tools."""
    used: tuple[str, ...] = ()
    untrusted: bool = False
    runs: tuple[str, ...] = ()
    """The ids of the runs that all this is taken from, so that deleting one reaches this copy."""


NO_RECALL = Recall()


@dataclass(frozen=True, slots=True)
class Turn:
    """What a run adds to its thread each time that it ends or pauses."""

    run_id: str
    at: float
    messages: tuple[Message, ...]
    tools: tuple[str, ...] = ()
    asked: bool = False
    """The model's answer was a question."""
    confirming: bool = False
    """The run is waiting for the requester's yes or no."""
    menu: tuple[str, ...] = ()
    """The rules of the menu just shown, in order."""
    untrusted: bool = False
    secrets: tuple[str, ...] = field(default=(), repr=False)
    reply_key: str = ""
    """The idempotency key of the yes or no that led here, which has no run of its own."""
    shown: bool = True
    """Its answer went to the requester, and not to an approver or a worker."""
    changes: JsonObject = field(default_factory=dict)
    """To the thread's state."""
    values: JsonObject = field(default_factory=dict)
    """From the turn's successful calls, for a later "it"."""
    kind: str = ""
