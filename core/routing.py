"""What the rules made of an utterance."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from .values import JsonObject

Withheld: TypeAlias = Literal["sample", "demoted"]
"""`sample`: the request was drawn for the audit. `demoted`: the rule fell below its agreement."""


@dataclass(frozen=True, slots=True)
class Hit:
    """What one rule, or the router, makes of an utterance."""

    rule: str
    """The rule's name: stable, unique, and fit for a metric label."""
    tool: str
    """A name, or `name@version`. Empty for a rule that only gives its `reply`."""
    arguments: JsonObject
    reply: str | dict[str, str] | None = None
    score: float | None = None
    """Of a router's choice, from 0 to 1."""
    runner_up: str | None = None
    """The tool that the router ranked second. "" is no tool."""
    withheld: Withheld | None = None
    """Why the request went to the model, although this rule matched."""
    learned: bool | None = None
    """Whether its rule is a learned one. `None` in a record of format 1, which does not say."""

    @property
    def is_learned(self) -> bool:
        """A record of format 1 tells this only by the name that the learner gave the rule."""
        return self.rule.startswith("learned-") if self.learned is None else self.learned

    @property
    def is_fixed_reply(self) -> bool:
        """Whether its rule calls no tool, and only gives its `reply`."""
        return not self.tool


@dataclass(frozen=True, slots=True)
class Miss:
    """The rule that came closest, and why it did not match."""

    rule: str | None
    reason: str
    """Why it did not match. It may quote the text."""


@dataclass(frozen=True, slots=True)
class MenuEntry:
    """One line of the menu, and the rule that choosing it follows."""

    rule: str
    label: str | dict[str, str]
    tool: str


@dataclass(frozen=True, slots=True)
class Routing:
    """What all the rules together make of an utterance."""

    hit: Hit | None = None
    shadows: tuple[Hit, ...] = ()
    """Shadow rules that matched. They are compared with the decision, and never act."""
    menu: tuple[MenuEntry, ...] = ()
    """The entries to show, if the utterance asked for the menu."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """Whether a shadow rule would have made the call that was made."""

    rule: str
    agreed: bool
