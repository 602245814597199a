"""What rules, selection and the model know of a tool."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from .caller import Caller
from .values import Json, JsonObject

Text: TypeAlias = str | Mapping[str, str]
"""One text, or one per language, as in `{"en": ..., "zh": ...}`."""


Choices: TypeAlias = Iterable[Json] | Mapping[Any, str]


@dataclass(frozen=True, slots=True)
class Ask:
    """How code asks the user for a missing value.

    Args:
        text: The question, or one for each language. It may quote other arguments: `{order}`.
        choices: A list of values, a mapping of value to label, or a function of the `Context`
            that gives one. A long list is matched, but not shown.
    """

    text: Text
    choices: Choices | Callable[..., Choices | Awaitable[Choices]] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class ToolSpec:
    name: str
    description: str = ""
    schema: JsonObject = field(init=False, repr=False)
    """The arguments that a rule or the model may give. Parameters bound from the caller are out."""
    result_schema: JsonObject | None = field(init=False, repr=False)
    version: str = "1"
    read_only: bool = False
    scopes: Sequence[str] = ()
    examples: Sequence[str] = ()
    keywords: Sequence[str] = ()
    core: bool = False
    ask: Mapping[str, Text | Ask] = field(default_factory=dict)
    instructions: str = field(default="", repr=False)
    """What the model is told while this tool is offered. Tools that share a text say it once."""

    def allows(self, caller: Caller) -> bool:
        return all(scope in caller.scopes for scope in self.scopes)
