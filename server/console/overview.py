"""A period's traffic in figures."""

import math
import time
from typing import Annotated, get_args

import fastapi
from fastapi import APIRouter, Response

from ...core.steps import RunPath
from ...core.values import JsonObject
from ...runs.expiry import end_expired
from ...store.base import Query
from ...store.overview import Overview, Totals
from ..auth import CurrentOperator
from ..responses import JsonResponse
from ..service import Service


def attach(routes: APIRouter, service: Service) -> None:
    @routes.get("/overview")
    async def read_overview(
        caller: CurrentOperator, hours: Annotated[float, fastapi.Query(gt=0, le=1e7)] = 24
    ) -> Response:
        """The period is given back, so that a figure's link finds the very runs that it counts."""
        app, until = service.rail.app, math.ceil(time.time() * 1000) / 1000
        since = max(math.floor(until - hours * 3600), 0)
        await end_expired(app, Query(tenant=caller.tenant))  # they count as failed
        found = await app.store.overview(since, until, caller.tenant)
        return JsonResponse(
            {
                "period": {"since": str(since), "until": str(until)},
                "total": _figures(found),
                "paths": [{"path": path} | _figures(found, path) for path in get_args(RunPath)],
                "requests": [
                    {"text": each.text, "runs": each.runs, "tokens": each.tokens}
                    for each in found.requests
                ],
            }
        )


def _figures(overview: Overview, only: RunPath | None = None) -> JsonObject:
    some = [(end, sums) for (path, end), sums in overview.traffic.items() if only in (None, path)]
    failed = sum(sums.runs for end, sums in some if end == "failed")
    return Totals.sum(sums for _, sums in some)._asdict() | {"failed": failed}
