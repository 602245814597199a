"""`toolrail learn`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...core.errors import InputError
from ...core.rates import AGREEMENT
from ..loading import app_file, has_app, python_rail, wait
from ..options import AppOptions, RecentRuns, RunLimit, option, query_of
from ..render.output import console, print_json, progress

if TYPE_CHECKING:
    from ...tools.tool import Tool

_OUT = Path("learned.yaml")


def learn(
    traffic: Annotated[
        list[Path] | None,
        typer.Option(
            "--from",
            metavar="FILE",
            help="Traffic as JSON, CSV or a log of chat requests, not the store.",
        ),
    ] = None,
    out: Annotated[Path, option("FILE", "The rules file.")] = _OUT,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that a person wrote or changed.")
    ] = False,
    router: Annotated[
        bool, typer.Option("--router", help="Also fit a router, which is asked after the rules.")
    ] = False,
    agreement: Annotated[
        str, option("RATE", "The share that must get the right call, as 0.99 or 99%.")
    ] = f"{AGREEMENT:.0%}",
    *,
    recent: RecentRuns,
    limit: RunLimit = 50_000,
    options: AppOptions,
) -> None:
    """Learn rules, and a router, from recorded runs or a traffic file. It uses no model."""
    from ...offline.learn import learn, read_runs, read_traffic, write_rules
    from ..render.learning import show_report

    if traffic and (recent.since or recent.tenant):
        raise InputError("--since and --tenant choose among recorded runs, not lines of --from.")
    if traffic and out.exists() and any(f.exists() and out.samefile(f) for f in traffic):
        raise InputError(f"--out would overwrite the traffic in {out}.")
    rate = _rate(agreement)
    tools, embeddings = _parts(options.app, router) if has_app(options.app) else (None, None)
    if traffic:
        examples = [example for file in traffic for example in read_traffic(file)]
    else:
        query = query_of(recent)
        with options.open_store() as opened, console(errors=True).status("Reading"):
            examples = wait(read_runs(opened, query, limit))
    if not examples:
        raise InputError("There are no requests to learn from. Record some runs, or give --from.")
    with progress(f"Learning from {len(examples):,} requests") as update:
        fit = partial(learn, agreement=rate, router=router, embeddings=embeddings)
        report = fit(examples, tools, progress=lambda done, of: update(completed=done, total=of))
    # With nothing learned, the rules from an earlier day are worth more than an empty file.
    if written := bool(report.rules) or not out.exists():
        write_rules(report.rules, out, force=force)
    if options.as_json:
        described = ("name", "tool", "support", "agreement", "shadow", "examples")
        rules = [{key: getattr(rule, key) for key in described} for rule in report.rules]
        print_json({**vars(report), "rules": rules, "out": str(out) if written else None})
    else:
        show_report(report, out, written, inferred=tools is None)


def _rate(text: str) -> float:
    try:
        rate = float(text.strip().removesuffix("%"))
    except ValueError:
        rate = 0
    rate = round(rate / 100, 8) if rate > 1 or "%" in text else rate
    if not 0.5 <= rate < 1:
        raise InputError(f"--agreement is from 50% to below 100%, as 0.99 or 99%, not {text!r}.")
    return rate


def _parts(app: str | None, with_embeddings: bool) -> "tuple[list[Tool], Any]":
    """The tools and the embeddings.

    Not the whole app: its `rules` may name a file that `learn` has yet to write."""
    from ...appfile import AppFile
    from ...appfile.tools import ToolReader
    from ...plans.workflow import linked

    if (path := app_file(app)) is None:
        loaded = python_rail(str(app)).app
        catalog, embeddings = loaded.catalog, loaded.embeddings
    else:
        file = AppFile(path)
        catalog = linked(ToolReader(file.reader).read(file.root))
        embeddings = file.settings().get("embeddings") if with_embeddings else None
    wait(catalog.close())
    return list(catalog.current.values()), embeddings
