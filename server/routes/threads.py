"""Threads: reading one, and, for whoever takes one over, writing to it and giving it back."""

from fastapi import FastAPI, Request, Response
from pydantic import Field

from ...core import views
from ...core.caller import OPERATOR, Caller
from ...core.errors import Forbidden
from ...core.usage import Usage
from ...runs import handoff
from ...runs.transcript import Line
from ..auth import CurrentCaller
from ..responses import JsonResponse
from ..schemas import KEY, KEYED, Body
from ..service import Service


class Whose(Body):
    caller: str | None = Field(default=None, description="Whose thread. By default, your own.")


class Post(Whose):
    text: str = Field(min_length=1)


class Transcript(views.View):
    lines: list[Line]
    usage: Usage


def attach(api: FastAPI, service: Service) -> None:
    rail = service.rail

    @api.post(
        "/v1/threads/{thread:path}/messages",
        tags=["threads"],
        response_model=views.Result,
        openapi_extra=KEYED,
    )
    async def post_message(
        thread: str, body: Post, asker: CurrentCaller, http: Request
    ) -> Response:
        """An operator writes to the user."""
        owner = owner_of(body.caller, asker, writes=True)
        posted = await handoff.post(
            rail.app, thread, owner, body.text, asker.id, http.headers.get(KEY)
        )
        return JsonResponse(views.result_json(posted))

    @api.post(
        "/v1/threads/{thread:path}/release",
        tags=["threads"],
        response_model=views.Result,
        openapi_extra=KEYED,
    )
    async def release_thread(
        thread: str, asker: CurrentCaller, http: Request, body: Whose | None = None
    ) -> Response:
        """An operator gives the thread back to the assistant."""
        owner = owner_of(body.caller if body else None, asker, writes=True)
        released = await handoff.release(rail.app, thread, owner, asker.id, http.headers.get(KEY))
        return JsonResponse(views.result_json(released))

    @api.get("/v1/threads/{thread:path}", tags=["threads"], response_model=Transcript)
    async def get_thread(thread: str, asker: CurrentCaller, caller: str | None = None) -> Response:
        """All that was said, in order. An operator may name another `caller`."""
        owner = owner_of(caller, asker)
        lines, usage = await rail.atranscript(thread, owner), await rail.ausage(thread, owner)
        return JsonResponse(Transcript.holding(lines=lines, usage=usage))


def owner_of(named: str | None, asker: Caller, writes: bool = False) -> Caller:
    if (writes or named not in (None, asker.id)) and OPERATOR not in asker.scopes:
        raise Forbidden(f"That takes the scope {OPERATOR!r}.")
    return Caller(named or asker.id, asker.tenant)
