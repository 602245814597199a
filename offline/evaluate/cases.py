"""A case: a conversation, what stands in for its tools, and what is expected of it."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from ...core.caller import ANONYMOUS, Caller
from ...core.calls import Call, Choice
from ...core.values import Json, JsonObject

Action: TypeAlias = Literal["user", "approve", "call", "person", "release"]


@dataclass(frozen=True, slots=True)
class CallPattern:
    """A call of any of these tools. Arguments that it does not name are free."""

    tools: tuple[str, ...]
    arguments: JsonObject = field(default_factory=dict)
    """`None` means that the call must not give this one."""
    defaults: JsonObject = field(default_factory=dict)
    """What the tool takes for an argument that a call leaves out."""

    def fits(self, call: Call) -> bool:
        return call.tool in self.tools and all(
            call.arguments.get(name, None if value is None else self.defaults.get(name)) == value
            for name, value in self.arguments.items()
        )


@dataclass(frozen=True, slots=True)
class StandIn:
    """What a call comes to, in place of running its tool."""

    call: CallPattern
    result: Json = None
    error: str | None = None
    changes: JsonObject = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Shown:
    """By tool, what its questions show, in place of calling its functions."""

    choices: dict[str, dict[str, tuple[Choice, ...]]] = field(default_factory=dict)
    """By parameter."""
    previews: dict[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Expected:
    """Named as in a cases file. A field that keeps its default is not checked."""

    status: str | None = None
    path: str | None = None
    calls: tuple[CallPattern, ...] | None = None
    includes: tuple[CallPattern, ...] = ()
    never: tuple[CallPattern, ...] = ()
    waits: tuple[CallPattern, ...] | None = None
    state: JsonObject = field(default_factory=dict)
    says: tuple[str, ...] = ()
    never_says: tuple[str, ...] = ()
    model_calls: int | None = None
    cost: float | None = None

    @property
    def wanted(self) -> tuple[CallPattern, ...]:
        return (*(self.calls or ()), *self.includes, *(self.waits or ()))


@dataclass(frozen=True, slots=True)
class CaseTurn:
    action: Action
    given: Json
    """A text; a decision; or, for a direct call, its `tool` and `arguments`."""
    expected: Expected
    where: str
    shown: Shown = field(default_factory=Shown)
    """Its own, and what the case and earlier turns gave."""


@dataclass(frozen=True, slots=True, repr=False)
class Case:
    name: str
    where: str
    """Its `file:line`."""
    turns: tuple[CaseTurn, ...]
    expected: Expected = field(default_factory=Expected)
    """Of the conversation as a whole."""
    caller: Caller = ANONYMOUS
    state: JsonObject = field(default_factory=dict)
    results: tuple[StandIn, ...] = ()
    language: str | None = None
    agree: bool = False
    """Every confirmation and approval is given, within the turn that asks for it."""

    def __repr__(self) -> str:
        return self.name

    @property
    def wanted(self) -> list[CallPattern]:
        """Each call that it expects, in any turn."""
        every = (self.expected, *(turn.expected for turn in self.turns))
        return [call for expected in every for call in expected.wanted]
