"""`toolrail check`"""

from dataclasses import asdict
from typing import Annotated

import typer

from ..options import AppOptions
from ..render.output import print_json


def check(
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    *,
    options: AppOptions,
) -> None:
    """List every problem in the app, its rules and its descriptions."""
    from ..findings import check_app
    from ..render.findings import show_findings

    found = check_app(options.app, options.store)
    failed = any(strict or finding.severity == "error" for finding in found.findings)
    if options.as_json:
        print_json({"ok": not failed, **asdict(found)})
    else:
        show_findings(found, failed)
    raise typer.Exit(failed)
