"""What every request passes before it reaches a route, and what routes ask of it."""

import asyncio
import time
from typing import Annotated

from fastapi import Depends
from opentelemetry import context, propagate, trace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ..core.caller import OPERATOR, Caller
from ..core.errors import Forbidden
from .auth import check_local
from .responses import error_response
from .service import Service

_CALLER = "toolrail.caller"
_API = "/v1/"
_PROBES = ("/healthz", "/readyz")


class Door:
    """ASGI middleware: access, the body's size and time, the incoming trace, and any error."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        self._service.start()  # a mounted app's lifespan does not run
        request, answered = Request(scope), False
        path = scope["path"].removeprefix(scope.get("root_path", ""))

        async def sending(message: Message) -> None:
            nonlocal answered
            if not answered and path.startswith(_API):
                self._service.metrics.responses.labels(int(message["status"])).inc()
            answered = True
            await send(message)

        token = context.attach(_trace_of(request))
        try:
            await self._admit(request, path)
            await self._app(scope, self._bounded(request, receive), sending)
        except Exception as error:
            response = error_response(error)  # not raised on: the server would log its text
            if not answered:
                await response(scope, receive, sending)
        finally:
            context.detach(token)

    async def _admit(self, request: Request, path: str) -> None:
        if self._service.access.local_only and path not in _PROBES:
            check_local(request)
        if path.startswith(_API):  # before a stranger's body is read
            await current_caller(request)

    def _bounded(self, request: Request, receive: Receive) -> Receive:
        limit, size = self._service.settings.max_body_bytes, 0
        seconds = self._service.settings.receive_seconds
        left: float | None = seconds

        def check(size: float) -> None:
            if size > limit:
                raise HTTPException(413, f"The body is larger than the limit of {limit} bytes.")

        async def receiving() -> Message:
            nonlocal size, left
            began = time.monotonic()
            try:
                async with asyncio.timeout(left):  # a host application's server may have no limit
                    message = await receive()
            except TimeoutError:
                late = f"The body did not arrive within {seconds:g} seconds."
                raise HTTPException(408, late, {"Connection": "close"}) from None
            if left is not None:  # after the body, this only waits for a hang-up
                left = left - (time.monotonic() - began) if message.get("more_body") else None
            size += len(message.get("body", b""))
            check(size)
            return message

        check(float(request.headers.get("content-length") or 0))
        return receiving


def _trace_of(request: Request) -> context.Context:
    """The incoming trace, unless a host application has continued it already."""
    current = context.get_current()
    if "traceparent" not in request.headers or trace.get_current_span().is_recording():
        return current
    return propagate.extract(request.headers, current)


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def current_caller(request: Request) -> Caller:
    if _CALLER not in request.scope:
        request.scope[_CALLER] = await service_of(request).access.admit(request)
    caller: Caller = request.scope[_CALLER]
    return caller


async def current_operator(request: Request) -> Caller:
    caller = await current_caller(request)
    if OPERATOR not in caller.scopes:
        raise Forbidden(f"This takes the scope {OPERATOR!r}.")
    return caller


CurrentCaller = Annotated[Caller, Depends(current_caller)]
"""A route's parameter for who is asking."""
CurrentOperator = Annotated[Caller, Depends(current_operator)]
"""The same, and 403 for anyone but an operator."""
