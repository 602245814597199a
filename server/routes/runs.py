"""Starting a run: from a text, or as a direct call of one tool."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any
from urllib.parse import quote

import fastapi
from fastapi import FastAPI, Response
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.requests import ClientDisconnect

from ...core.caller import OPERATOR, Caller
from ...core.errors import InputError, NotFound
from ...core.runs import Result, Token
from ...core.values import JsonObject
from ...core.views import result_json
from ...runs.request import Request
from ...runs.start import start
from ...runtime.session import Event
from ...tools.tool import Tool
from .. import schemas as shapes
from ..middleware import CurrentCaller, current_caller
from ..responses import HEARTBEAT, JsonResponse, error_body, event, event_stream
from ..service import Service


class _QuickRoute(APIRoute):
    """FastAPI's parameters would cost a tenth of a fast-path request: it gets only the rest."""

    def get_route_handler(self) -> Callable[[fastapi.Request], Coroutine[Any, Any, Response]]:
        usual = super().get_route_handler()

        async def handle(http: fastapi.Request) -> Response:
            body = None
            if http.headers.get("content-type") == "application/json":
                with suppress(ValidationError, ClientDisconnect):
                    body = shapes.NewRun.model_validate_json(await http.body())
            response: Response = await (self.endpoint(body, http) if body else usual(http))
            return response

        return handle


def attach(api: FastAPI, service: Service) -> None:
    rail, flights = service.rail, service.flights

    async def answer(request: Request, http: fastapi.Request) -> Response:
        if not request.background:
            return JsonResponse(result_json(await flights.run(partial(start, rail.app, request))))
        result = await flights.run(partial(service.accept, request))
        where = f"{http.scope.get('root_path', '')}/v1/runs/{result.run_id}"
        return JsonResponse(result_json(result), 202, {"Location": quote(where)})

    async def create_run(body: shapes.NewRun, http: fastapi.Request) -> Response:
        """A failing tool or model is no HTTP error: see the result's `status`."""
        caller, key = await current_caller(http), http.headers.get(shapes.KEY)
        request = Request(
            body.input,
            body.thread,
            caller,
            key,
            background=body.background,
            connected=partial(_is_connected, http),
        )
        if not body.stream:
            return await answer(request, http)
        if body.background:
            raise InputError("A run is streamed or in the background, not both.")
        return event_stream(_sent(await flights.stream(partial(start, rail.app, request)), caller))

    api.router.add_api_route(
        "/v1/runs",
        create_run,
        methods=["POST"],
        tags=["runs"],
        response_model=shapes.Result,
        responses=shapes.ACCEPTED | shapes.STREAMED,
        openapi_extra=shapes.KEYED,
        route_class_override=_QuickRoute,
    )

    @api.get("/v1/tools", tags=["tools"], response_model=shapes.Tools)
    async def list_tools(caller: CurrentCaller) -> Response:
        """Those that this caller may call."""
        usable = (tool for tool in rail.tools if tool.offered and tool.allows(caller))
        return JsonResponse({"tools": [_tool_json(tool) for tool in usable]})

    @api.post(
        "/v1/tools/{name:path}",
        tags=["tools"],
        response_model=shapes.Result,
        responses=shapes.ACCEPTED,
        openapi_extra=shapes.KEYED,
    )
    async def call_tool(
        name: str,
        caller: CurrentCaller,
        http: fastapi.Request,
        body: shapes.NewCall | None = None,
    ) -> Response:
        """One call, through the same validation, guards and record as any other."""
        if rail.app.catalog.offered(name) is None:
            raise NotFound(f"There is no tool {name!r}. GET /v1/tools lists them.")
        body = body or shapes.NewCall()
        request = Request(
            "",
            body.thread,
            caller,
            http.headers.get(shapes.KEY),
            name,
            body.arguments,
            background=body.background,
            connected=partial(_is_connected, http),
        )
        return await answer(request, http)


async def _is_connected(http: fastapi.Request) -> bool:
    return not await http.is_disconnected()


async def _sent(events: AsyncIterator[Event | None], caller: Caller) -> AsyncIterator[bytes]:
    try:
        async for each in events:
            if each is None:
                yield HEARTBEAT
            elif isinstance(each, Token):
                yield event({"text": each.text, "reset": each.reset}, "token")
            elif isinstance(each, Result):
                yield event(result_json(each), "result")
            elif OPERATOR in caller.scopes:
                yield event(each, "step")
    except Exception as error:  # the status has been sent
        yield event(error_body(error), "error")


def _tool_json(tool: Tool) -> JsonObject:
    return {
        "name": tool.name,
        "version": tool.version,
        "description": tool.description,
        "parameters": tool.schema,
        "returns": tool.result_schema,
        "read_only": tool.read_only,
        "idempotent": tool.repeatable,
    }
