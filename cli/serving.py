"""The commands serve and worker."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AppOption, JsonOption, StoreOption, app_file, load_rail

if TYPE_CHECKING:
    from ..rail import Rail
    from ..server import RuleFiles, Settings


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    app: AppOption = None,
    store: StoreOption = None,
    json: JsonOption = False,  # its log is JSON either way
) -> None:
    """Serve the app over HTTP."""
    from .. import server

    rail, settings, rule_files = _load(app, store)
    server.serve(rail, host, port, settings=settings, rule_files=rule_files)


def worker(
    port: Annotated[
        int | None, typer.Option(min=0, max=65_535, help="Serve /metrics on this port.")
    ] = None,
    host: Annotated[str, typer.Option(help="Where to serve /metrics.")] = "127.0.0.1",
    app: AppOption = None,
    store: StoreOption = None,
    json: JsonOption = False,
) -> None:
    """Carry out the background runs that Temporal hands out."""
    from ..server.workers.process import work

    work(*_load(app, store), metrics_at=None if port is None else (host, port))


def _load(app: str | None, store: str | None) -> "tuple[Rail, Settings, RuleFiles | None]":
    from ..server import RuleFiles, Settings

    path = app_file(app)
    settings = Settings.read(path)
    return load_rail(app, store), settings, RuleFiles.of_app(path) if path else None


COMMANDS: list[Callable[..., None]] = [serve, worker]
