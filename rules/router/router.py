"""A router, and its choice for one request."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from ...core.errors import ConfigError
from ...core.routing import Hit, Miss
from ...core.spec import ToolSpec
from ...core.values import digest
from ..engine.compiler import Compiled, FindTool
from ..engine.slots import Slots
from ..engine.text import Utterance
from .classifier import embedded
from .gate import ScoreGate
from .reader import IntentReader, ToolSlots
from .terms import MAX_WORDS

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings


@dataclass(frozen=True, eq=False)
class Router:
    """What `learn(..., router=True)` fits, and a router's file holds."""

    reader: IntentReader
    gate: ScoreGate
    threshold: float
    """The least score at which it acts."""
    tools: Sequence[str]
    """The tools for which that threshold was measured. It calls no others."""

    @cached_property
    def version(self) -> str:
        """A digest of the gate. That is fitted last, so it changes whenever another part does."""
        return digest(self.gate.outputs, self.gate.call, self.threshold, list(self.tools))


def may_guess(tool: ToolSpec) -> bool:
    """Whether a wrong call of this tool would be harmless, or shown to the user before it runs."""
    is_safe = tool.read_only or getattr(tool, "confirm", False) is True
    return is_safe and getattr(tool, "offered", True) and not tool.takes_secrets


class Routes:
    """A rule's router, with the app's tools as they are at each request."""

    def __init__(self, rule: Compiled, router: Router, find_tool: FindTool, slots: Slots) -> None:
        self.name, self.shadow, self.router = rule.name, rule.rule.shadow, router
        self.embeddings: Embeddings | None = None
        self._rule, self._find_tool, self._slots = rule.rule, find_tool, slots
        self._known: dict[str, ToolSlots | None] = dict.fromkeys(router.tools)

    def use(self, embeddings: "Embeddings | None") -> None:
        """Raises `ConfigError` if the router was fitted with embeddings, and not with these."""
        if (meanings := self.router.reader.meanings) is None:
            return
        if embeddings is None or not meanings.are_of(embeddings):
            raise self._rule.error(
                "its router was fitted with embeddings that this app does not have. "
                "Give the app the same `embeddings`, or learn again.",
                "router",
            )
        self.embeddings = embeddings

    def choose(self, utterance: Utterance, today: date | None = None) -> Hit | Miss:
        """It blocks while the `embeddings` work, if there are any."""
        router, vector = self.router, None
        if router.reader.meanings:
            with suppress(ConfigError):
                if self.embeddings and len(utterance.words) <= MAX_WORDS:
                    [vector] = embedded(self.embeddings, [utterance.text])
            if vector is None:
                return Miss(self.name, "the embeddings gave nothing for it")
        reading = router.reader.read(utterance, self._parameters, vector, today)
        if reading is None:
            return Miss(self.name, "it is for no tool that the router may call")
        if reading.objection:
            return Miss(self.name, reading.objection)
        hit = Hit(
            self.name, reading.tool, reading.arguments, runner_up=reading.runner_up, learned=True
        )
        if (score := router.gate.score(reading)) >= router.threshold:
            return replace(hit, score=round(score, 4))
        if reading.can_ask and (sure := router.gate.of_intent(reading)) >= router.threshold:
            return replace(hit, arguments={}, score=round(sure, 4))
        return Miss(self.name, f"it scores {score:.3f}, and needs {router.threshold:.3f}")

    def _parameters(self, name: str) -> ToolSlots | None:
        tool = self._find_tool(name) if name in self._known else None
        if tool is None or not may_guess(tool):
            return None
        if (known := self._known[name]) is None or known.tool is not tool:
            known = self._known[name] = ToolSlots(tool, self._slots)
        return known
