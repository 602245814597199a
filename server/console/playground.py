"""The route that a request would take. Nothing runs, and nothing is recorded."""

import asyncio

from fastapi import APIRouter, Response
from pydantic import Field

from ...core.caller import Caller
from ...core.values import JsonObject
from ...runtime.app import App
from ..auth import CurrentOperator
from ..responses import JsonResponse
from ..schemas import Body
from ..service import Service

_EXAMPLES = 6


class Preview(Body):
    input: str = Field(min_length=1, max_length=10_000)


def attach(routes: APIRouter, service: Service) -> None:
    @routes.post("/preview")
    async def preview(body: Preview, caller: CurrentOperator) -> Response:
        # On a thread, since choosing tools may wait for embeddings.
        return JsonResponse(await asyncio.to_thread(_route, service.rail.app, body.input, caller))

    @routes.get("/examples")
    async def examples(_: CurrentOperator) -> Response:
        app = service.rail.app
        given = [rule.examples for rule in app.rules.rules]
        given += [tool.examples for tool in app.catalog.current.values()]
        texts = dict.fromkeys(text for some in given for text in some[:2])
        return JsonResponse({"examples": list(texts)[:_EXAMPLES]})


def _route(app: App, text: str, caller: Caller) -> JsonObject:
    routing = app.rules.match(text)
    if hit := routing.hit:
        tool = app.catalog.find(hit.tool)
        return {
            "hit": hit,
            "read_only": bool(tool and tool.read_only),
            "allowed": bool(tool and tool.allows(caller)),
        }
    if routing.menu:
        return {"menu": [entry.rule for entry in routing.menu]}
    return {
        "miss": app.rules.explain(text),
        "shadows": routing.shadows,
        "scores": app.selector.select(text, caller).scores,
    }
