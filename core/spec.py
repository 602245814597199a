"""What rules, selection and the model know of a tool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from .caller import Caller
from .values import JsonObject

Text: TypeAlias = str | Mapping[str, str]
"""One text, or one per language, as in `{"en": ..., "zh": ...}`."""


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
    instructions: str = field(default="", repr=False)
    """What the model is told while this tool is offered. Tools that share a text say it once."""

    def allows(self, caller: Caller) -> bool:
        return all(scope in caller.scopes for scope in self.scopes)
