"""`toolrail case`"""

from pathlib import Path
from typing import Annotated

import typer

from ..loading import naming_owners, offline_rail, wait
from ..options import AppOptions, option
from ..render.output import safe


def case(
    thread: Annotated[str, typer.Argument(metavar="THREAD", help="A recorded thread's name.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Add it to this file.")
    ] = None,
    name: Annotated[
        str | None, option("TEXT", "The case's name. By default, the thread's.")
    ] = None,
    caller: Annotated[str, option("ID", "Whose thread it is.")] = "anonymous",
    tenant: Annotated[str, option("NAME", "That caller's tenant.")] = "",
    *,
    options: AppOptions,
) -> None:
    """Make a case for `toolrail eval` of a recorded thread, without its secrets."""
    from ...core.caller import Caller
    from ...offline.evaluate import add_case, case_of_thread, cases_text

    with offline_rail(options.app, options.store) as rail, naming_owners(rail.app.store, thread):
        made = wait(case_of_thread(rail.app, thread, Caller(caller, tenant)))
    made["name"] = name or made["name"]
    if output:
        add_case(output, made)
    if output or options.as_json:
        options.report(made, f"Added {made['name']!r} to {output}.")
    else:
        print(safe(cases_text(made)), end="")
