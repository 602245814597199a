"""Running a recorded run again, on today's app."""

from collections.abc import Mapping
from dataclasses import replace

from ...core.errors import InputError
from ...core.runs import Record
from ...core.values import JsonObject
from ...runtime.app import App
from .comparing import Comparison, diff
from .isolation import isolated
from .recording import Recording
from .session import ReplaySession


async def replay(
    app: App,
    record: Record,
    *,
    live_model: bool = False,
    definitions: Mapping[str, JsonObject] | None = None,
) -> Comparison:
    """No tool runs, and nothing is stored. `record` is as the store holds it, with no masks."""
    check_model(app, live_model)
    session = ReplaySession(isolated(app), Recording(record), live_model)
    again, notes = await session.play(), session.notes
    if session.length is not None:
        again = Record(again.run, again.steps[: session.length])
        notes = ["The recorded run is not finished. It was replayed as far as it got."]
    compared = await diff(app, record, again, {**(definitions or {}), **session.definitions})
    return replace(compared, notes=tuple(dict.fromkeys(notes))) if notes else compared


def check_model(app: App, live_model: bool) -> None:
    if live_model and not app.models:
        raise InputError("A live model was asked for, but the app has no model.")
