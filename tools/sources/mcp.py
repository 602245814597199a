"""`mcp_tools`: the tools of an MCP server, over stdio or streamable HTTP."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeAlias

from ...core.errors import ConfigError
from .credentials import Headers, Value
from .source import Importer, Options, Patterns, Tools
from .transport import MAX_BYTES, check_max_bytes

if TYPE_CHECKING:
    from mcp import StdioServerParameters

Server: TypeAlias = "str | os.PathLike[str] | Sequence[str] | StdioServerParameters"


def mcp_tools(
    server: "Server | None" = None,
    args: Sequence[str] = (),
    *,
    url: str | None = None,
    command: str | None = None,
    env: Mapping[str, Value] | None = None,
    cwd: str | os.PathLike[str] | None = None,
    prefix: str = "",
    include: Patterns = None,
    exclude: Patterns = None,
    headers: Headers = None,
    list_headers: Mapping[str, Value] | None = None,
    options: Options = None,
    timeout: float = 30.0,
    max_bytes: int = MAX_BYTES,
) -> Tools:
    """Connect, and list the server's tools. Those not marked read-only need confirmation.

    Args:
        server: A URL, a command, or the SDK's `StdioServerParameters`.
        args: The command's arguments.
        url: The server's URL, in place of `server`.
        command: The server's command, in place of `server`.
        env: Environment variables for the command.
        cwd: The folder in which the command runs.
        prefix: Put before each tool's name.
        include: Patterns of the names to take. By default, all are taken.
        exclude: Patterns of the names to leave out.
        headers: Sent to a URL. A value is text, `{"env": NAME}` or a function of the `Context`.
        list_headers: Sent when tools are listed, for `headers` that need a caller.
        options: `Tool`'s options by name pattern, as in `{"get_*": {"cache": 60}}`.
        timeout: Seconds allowed for connecting and listing, and each tool's default timeout.
        max_bytes: The largest result that is accepted.
    """
    importer = Importer(prefix, options, include, exclude)
    given = [each for each in (server, url, command) if each is not None]
    if len(given) != 1:
        raise ConfigError("mcp_tools takes one server: a URL or a command.")
    if type(timeout) not in (int, float) or not timeout > 0:
        raise ConfigError(f"timeout must be a positive number, not {timeout!r}.")
    check_max_bytes(max_bytes)
    try:
        from .mcp_server import McpServer, stdio_parameters
    except ModuleNotFoundError as error:
        raise ConfigError(f"MCP needs {error.name}: install toolrail[mcp].") from None

    if url is not None or "://" in str(server).partition(" ")[0]:
        if args or env or cwd:
            raise ConfigError("args, env and cwd are for a command, not a URL.")
        target: str | StdioServerParameters = str(given[0])
    elif headers or list_headers:
        raise ConfigError("A command takes no headers: pass its credentials in env.")
    else:
        target = stdio_parameters(given[0], args, env, cwd)
    return McpServer(target, headers, timeout, max_bytes, importer).tools(list_headers)
