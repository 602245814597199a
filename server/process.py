"""The service as a process of its own: its socket, its log, its signals and its collector."""

import asyncio
import gc
import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from fastapi import FastAPI

from ..core.errors import ConfigError
from ..rail import Rail
from ..telemetry.export import export_globally
from .app import create_app
from .auth import Authenticate, is_loopback
from .connections import protocol_with_deadline
from .logs import log, log_to_stderr
from .reloading import RuleFiles
from .service import Service
from .settings import KEYS, Settings

_BACKLOG = 4_096


def serve(
    rail: Rail,
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    settings: Settings | None = None,
    authenticate: Authenticate | None = None,
    rule_files: RuleFiles | None = None,
    on_ready: Callable[[str], object] | None = None,
) -> None:
    """Serve until SIGTERM or Ctrl-C, let the runs in flight finish, and close the rail.

    Args:
        rail: The app to serve.
        host: The address to listen on. Any but loopback needs API keys or `authenticate`.
        port: The port to listen on. 0 takes a free one.
        settings: As for `create_app`.
        authenticate: As for `create_app`.
        rule_files: As for `create_app`.
        on_ready: Called with the service's URL once it listens.
    """
    api = create_app(rail, settings, authenticate=authenticate, rule_files=rule_files)
    if api.state.service.access.local_only and not is_loopback(host):
        raise ConfigError(
            f"Without API keys the service listens on loopback only, not on {host!r}. "
            f"Give it keys, under `server:` in the app file or in {KEYS}."
        )
    own_the_process()

    def ready(url: str) -> None:
        settle_collector()
        log(logging.INFO, "listening", url=url)
        if on_ready:
            on_ready(url)

    Server(api, host, port, ready).run()


def own_the_process() -> None:
    """Set up what is global to the process: logging, tracing and the limit of open files."""
    log_to_stderr()
    export_globally()
    with suppress(ImportError, ValueError, OSError):  # a waiting run holds two sockets
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def settle_collector() -> None:
    """Make full garbage collections rare and short, since each one pauses every run."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(2_000, 10, 1_000)


class Server(uvicorn.Server):
    def __init__(self, api: FastAPI, host: str, port: int, ready: Callable[[str], object]) -> None:
        self._service: Service = api.state.service
        self._ready = ready
        self._socket = _listen(host, port)
        name = f"[{host}]" if ":" in host else host
        self.url = f"http://{name}:{self._socket.getsockname()[1]}"
        config = uvicorn.Config(
            api,
            lifespan="off",
            http=protocol_with_deadline(self._service.settings.receive_seconds),
            ws="none",
            backlog=_BACKLOG,
            log_config=None,
            access_log=False,  # a URL may hold user text
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=75,  # longer than a load balancer's, which must close first
            timeout_graceful_shutdown=int(self._service.settings.drain_seconds) + 2,
        )
        super().__init__(config)

    async def serve(self, sockets: list[socket.socket] | None = None) -> None:
        with self._socket:
            async with self._service.rail, self._service.running():
                await super().serve([self._socket])

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready(self.url)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log(logging.INFO, "draining")
        await asyncio.gather(self._service.drain(), super().shutdown(sockets))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn, end with status 0 after a drain. A second signal does not wait."""
        if self.should_exit:
            os._exit(128 + sig)
        self.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        why = str(error.strerror).partition(" (")[0]
        raise ConfigError(f"Cannot listen on {host}, port {port}: {why}.") from None
