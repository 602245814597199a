"""`toolrail settle`"""

from typing import Annotated

import typer

from ...core.errors import InputError
from ..options import AppOptions, CallerOptions, option, parse_json


def settle(
    id: Annotated[str, typer.Argument(metavar="ID", help="The tool_call_id.")],
    happened: Annotated[
        bool | None, typer.Option("--happened/--did-not-happen", help="What you found.")
    ] = None,
    result: Annotated[str | None, option("JSON", "What the call would have returned.")] = None,
    *,
    who: CallerOptions,
    options: AppOptions,
) -> None:
    """Say whether a call with an unknown outcome took effect."""
    from ..render.timeline import report

    if happened is None:
        raise InputError("Say what you found: --happened or --did-not-happen.")
    if result is not None and not happened:
        raise InputError("A call that did not happen has no --result.")
    value = None if result is None else parse_json(result, "--result")
    with options.load_rail() as rail:
        report(rail.settle(id, happened, value, who.identity), options.as_json)
