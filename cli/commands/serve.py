"""`toolrail serve`"""

import logging
from typing import Annotated

import typer

from ..loading import load_service
from ..options import AppOptions


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(help="Any but loopback needs API keys.")] = "127.0.0.1",
    *,
    options: AppOptions,
) -> None:
    """Serve the app over HTTP."""
    from ... import server
    from ...server.logs import log

    def announce(url: str) -> None:
        log(logging.INFO, "console", url=f"{url}/console/")

    rail, settings, rule_files = load_service(options.app, options.store)
    server.serve(rail, host, port, settings=settings, rule_files=rule_files, on_ready=announce)
