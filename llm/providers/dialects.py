"""How providers' APIs differ, as far as neither LangChain nor a model's profile says so."""

from dataclasses import dataclass
from typing import Literal

from ...core.values import Json


@dataclass(frozen=True, slots=True)
class Dialect:
    """What one provider's API needs. The defaults suit a LangChain class that is unknown here."""

    no_calls: Json = None
    """The `tool_choice` that forbids calls. Without one, the tools are left out."""
    results_need_tools: bool = False
    """Whether tool messages are refused in a request that offers no tools."""
    cache_markers: Literal["blocks", "argument"] | None = None
    """How to mark a prefix for the cache: on the system prompt too, or by `cache_control` alone."""
    pdf: Literal["file", "numbered", "document_url"] | None = "file"
    """The form in which a PDF is sent, if the API takes one."""
    needs_reasoning: bool = False
    """Whether each message of the assistant must have `reasoning_content`."""
    needs_turns: bool = False
    """Whether the assistant must speak between a tool's result and the user."""
    raw_schemas: bool = False
    """Whether tools go around the class's own converter, which spoils objects and enums."""
    small_context: bool = False
    """Whether the server silently cuts a prompt, unless `num_ctx` makes room for it."""


OPENAI = Dialect(no_calls="none")
_BY_CLASS = {
    "BaseChatOpenAI": OPENAI,
    "ChatAnthropic": Dialect(no_calls={"type": "none"}, cache_markers="blocks"),
    "ChatBedrock": Dialect(results_need_tools=True, cache_markers="argument"),
    "ChatBedrockConverse": Dialect(
        results_need_tools=True, cache_markers="argument", pdf="numbered"
    ),
    "ChatDeepSeek": Dialect(no_calls="none", needs_reasoning=True, pdf=None),
    "ChatGoogleGenerativeAI": Dialect(no_calls="none", raw_schemas=True),
    "ChatMistralAI": Dialect(no_calls="none", needs_turns=True, pdf="document_url"),
    "ChatOllama": Dialect(pdf=None, small_context=True),
}


def class_names(model: object) -> list[str]:
    """Its class and that class's bases. By name, so that no provider's package is imported."""
    return [kind.__name__ for kind in type(model).__mro__]


def dialect_of(model: object) -> Dialect:
    return next((_BY_CLASS[name] for name in class_names(model) if name in _BY_CLASS), Dialect())
