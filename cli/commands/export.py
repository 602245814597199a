"""`toolrail export`"""

from pathlib import Path
from typing import Annotated

import typer

from ...core.errors import InputError
from ..loading import find_record, offline_rail, wait
from ..options import AppOptions, RecordId
from ..render.output import print_json, say


def export(
    id: RecordId,
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="`-` prints it.", show_default="RUN_ID.json"
        ),
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Also write a pytest case beside it.")
    ] = False,
    *,
    options: AppOptions,
) -> None:
    """Write a run to one file, without its secrets, to replay elsewhere or to keep as a test."""
    from ...offline import replay as replays
    from ..exports import check_replaceable, write_test

    if output == "-" and test:
        raise InputError("--test needs a file: give one with --output.")
    with offline_rail(options.app, options.store) as rail:
        exported = wait(replays.export(rail.app, find_record(rail.app.store, id)))
        compared = wait(exported.replay(rail.app))
    if not compared.same:
        say(f"On today's app, this run {compared}", "yellow", errors=True)
    if output == "-":
        print_json(exported.to_json())
        return
    file = Path(output or ".").expanduser()
    if file.is_dir() or (output or "").endswith("/"):
        file /= f"{exported.run.id}.json"
    check_replaceable(file)
    exported.save(file)
    files = [str(file), *([str(write_test(file, options.app))] if test else [])]
    written = {"run_id": exported.run.id, "files": files, "same": compared.same}
    options.report(written, f"Wrote {' and '.join(files)}.")
