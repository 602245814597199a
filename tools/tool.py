"""`Tool`: anything callable, with its schema and its guards."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from types import MethodType
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pydantic import BaseModel

from ..core.caller import Caller
from ..core.errors import ConfigError
from ..core.spec import Text, ToolSpec
from ..core.templates import check_template
from ..core.values import JsonObject
from .schema import Arguments, schema_of_result, secret_paths
from .signature import context_parameter, needs_instance

if TYPE_CHECKING:
    from .changes import Listing

Condition: TypeAlias = bool | str | Callable[[JsonObject], bool]
"""Always or never; an expression over the arguments (`amount > 100`); or a function of them."""

_NAME = re.compile(r"[^\s@\x00-\x1f\x7f]{1,256}")


@dataclass(frozen=True, kw_only=True, eq=False)
class Tool(ToolSpec):
    parameters: JsonObject | type[BaseModel] | None = field(default=None, repr=False)
    handler: Callable[..., Any] = field(repr=False)
    """Sync or async. It takes the arguments by keyword, and a `Context` if it names that type."""
    returns: Any = field(default=None, repr=False)
    """The result's JSON Schema or type, from which the model writes references."""
    idempotent: bool = False
    timeout: float = 30.0
    retries: int | None = None
    """Unset, a passing failure gets two more tries. Set, so do timeouts and other exceptions."""
    cache: float = 0.0
    concurrency: int | None = None
    reply: Text | None = None
    final: bool = False
    confirm: Condition = False
    approval: str | None = None
    approval_when: Condition = True
    bind: Mapping[str, str | Callable[[Caller], Any]] = field(default_factory=dict)
    """Parameters taken from the caller: `id`, `tenant`, an attribute's name, or a function."""
    secret: Sequence[str] = ()
    """Parameters (`card`) and result fields (`result.token`) to mask when a run is shown."""
    untrusted: bool = False
    offered: bool = True
    """False keeps it from the model. Rules and workflows can still use it."""
    close: Callable[[], Awaitable[object]] | None = field(default=None, repr=False)
    """Called when the rail closes, to let go of connections."""
    origin: "tuple[Listing, str] | None" = field(default=None, repr=False)
    """Set by a source whose tools can change: its list, and its own name for this tool."""
    arguments: Arguments = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _NAME.fullmatch(self.name):
            raise ConfigError(
                f"A tool's name is 1 to 256 characters without spaces or '@', not {self.name!r}."
            )
        try:
            self._check_options()
            arguments = Arguments(self.parameters, self.bind, self.read_only)
            derived: dict[str, Any] = {
                "arguments": arguments,
                "schema": arguments.schema,
                "result_schema": schema_of_result(self.returns),
                "version": str(self.version),
            }
            for name in ("scopes", "examples", "keywords", "secret"):
                value = getattr(self, name)
                derived[name] = (value,) if isinstance(value, str) else tuple(value)
            vars(self).update(derived)
            self._check_names(arguments.names)
        except ConfigError as error:
            raise ConfigError(f"Tool {self.name!r}: {error}") from None

    def _check_options(self) -> None:
        if not callable(self.handler):
            raise ConfigError("handler must be a function.")
        for name, least in (("timeout", 1e-9), ("retries", 0), ("cache", 0), ("concurrency", 1)):
            value = getattr(self, name)
            unset = value is None and name in ("retries", "concurrency")
            if not unset and not (type(value) in (int, float) and value >= least):
                raise ConfigError(f"{name} must be a positive number, not {value!r}.")
        for name in ("read_only", "idempotent", "final", "untrusted", "offered", "core"):
            if isinstance(value := getattr(self, name), str):  # "false" would count as true
                raise ConfigError(f"{name} must be True or False, not {value!r}.")
        if not isinstance(self.instructions, str):
            raise ConfigError(f"instructions must be a text, not {self.instructions!r}.")
        if self.cache and not self.read_only:
            raise ConfigError("only a read_only tool can be cached.")
        if self.approval is not None and not (isinstance(self.approval, str) and self.approval):
            raise ConfigError("approval names the approver's scope, as in approval='refunds'.")
        if self.approval is None and self.approval_when is not True:
            raise ConfigError("approval_when needs approval, the approver's scope.")

    def _check_names(self, parameters: frozenset[str] | None) -> None:
        if self.reply is not None:
            check_template(self.reply, parameters)
        for path in self.secret:
            root = path.partition(".")[0]
            if parameters is not None and root != "result" and root not in parameters:
                raise ConfigError(f"secret names {path!r}, not a parameter or result.FIELD.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Call the bare function, with no validation or guard, as a unit test would."""
        return self.handler(*args, **kwargs)

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """`@tool` on a method gives each instance a tool of its own."""
        if instance is None or not needs_instance(self.handler):
            return self
        return replace(self, handler=MethodType(self.handler, instance))

    def with_options(self, **options: Any) -> Self:
        return replace(self, **options)

    @property
    def repeatable(self) -> bool:
        return self.read_only or self.idempotent

    @cached_property
    def is_async(self) -> bool:
        call = type(self.handler).__call__
        return inspect.iscoroutinefunction(self.handler) or inspect.iscoroutinefunction(call)

    @cached_property
    def context_parameter(self) -> str | None:
        return context_parameter(self.handler)

    @cached_property
    def secret_paths(self) -> tuple[str, ...]:
        """Those named and those that the schemas mark, as `arguments.card` or `result.token`."""
        named = [p if p.partition(".")[0] == "result" else f"arguments.{p}" for p in self.secret]
        marked = secret_paths(self.schema, "arguments") + secret_paths(self.result_schema, "result")
        return tuple(dict.fromkeys(named + marked))

    def bound_arguments(self, caller: Caller) -> JsonObject:
        """Raises `KeyError` for an attribute that the caller lacks."""
        known = {**caller.attributes, "id": caller.id, "tenant": caller.tenant}
        return {
            name: source(caller) if callable(source) else known[source]
            for name, source in self.bind.items()
        }
