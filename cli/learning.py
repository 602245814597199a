"""The commands that grow the fast path: learn, shadows and promote."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import InputError, NotFound
from .options import (
    AppOption,
    JsonOption,
    StoreOption,
    app_file,
    has_app,
    load_rail,
    opened_store,
    python_rail,
    wait,
)
from .output import console, line, print_json, say, table, text
from .records import time_of

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from ..offline.learn import Example, Report
    from ..tools.tool import Tool

Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="Only runs since an age (7d) or an ISO time.")
]
Tenant = Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant's runs.")]
Limit = Annotated[int, typer.Option(min=1, help="At most so many of the latest runs.")]

_OUT = Path("learned.yaml")
_RULES_SHOWN = 15


def learn(
    traffic: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", metavar="FILE", help="JSON lines of text, tool and arguments, not the store."
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The rules file.")] = _OUT,
    force: Annotated[
        bool, typer.Option("--force", help="Overwrite a file that a person wrote or changed.")
    ] = False,
    since: Since = None,
    tenant: Tenant = None,
    limit: Limit = 50_000,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Learn rules from recorded runs or a traffic file. It uses no model."""
    from ..offline.learn import read_runs, read_traffic, write_rules
    from ..store.base import Query

    if traffic and (since or tenant):
        raise InputError("--since and --tenant choose among recorded runs, not lines of --from.")
    if traffic and out.exists() and any(f.exists() and out.samefile(f) for f in traffic):
        raise InputError(f"--out would overwrite the traffic in {out}.")
    tools = _tools(app) if has_app(app) else None
    if traffic:
        examples = [example for file in traffic for example in read_traffic(file)]
    else:
        query = Query(since=time_of(since, "--since"), tenant=tenant)
        with (
            opened_store(app, store, create=False) as opened,
            console(errors=True).status("Reading"),
        ):
            examples = wait(read_runs(opened, query, limit))
    if not examples:
        raise InputError("There are no requests to learn from. Record some runs, or give --from.")
    report = _learned(examples, tools)
    # With nothing learned, the rules from an earlier day are worth more than an empty file.
    if written := bool(report.rules) or not out.exists():
        write_rules(report.rules, out, force=force)
    if as_json:
        described = ("name", "tool", "support", "agreement", "shadow", "examples")
        rules = [{key: getattr(rule, key) for key in described} for rule in report.rules]
        print_json({**vars(report), "rules": rules, "out": str(out) if written else None})
    else:
        _print_report(report, out, written, inferred=tools is None)


def _tools(app: str | None) -> "list[Tool]":
    """Not the whole app, whose `rules` may already name the file that is about to be written."""
    from ..appfile import AppFile
    from ..appfile.tools import ToolReader
    from ..plans.workflow import linked

    if (path := app_file(app)) is None:
        catalog = python_rail(str(app)).app.catalog
    else:
        file = AppFile(path)
        catalog = linked(ToolReader(file.reader).read(file.root))
    for close in {tool.close for tool in catalog if tool.close}:
        wait(_awaited(close()))
    return list(catalog.current.values())


async def _awaited(work: "Awaitable[object]") -> None:
    await work


def _learned(examples: "list[Example]", tools: "list[Tool] | None") -> "Report":
    from rich.progress import Progress

    from ..offline.learn import learn

    errors = console(errors=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task(f"Learning from {len(examples):,} requests")
        return learn(
            examples, tools, progress=lambda done, of: bar.update(task, completed=done, total=of)
        )


def _share(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _print_report(report: "Report", out: Path, written: bool, inferred: bool) -> None:
    from ..core.templates import count

    learned = f"Learned {count(len(report.rules), 'rule')} from {count(report.requests, 'request')}"
    say(f"{learned}, {f'in {out}' if written else f'so {out} stays as it is'}.\n", "bold")
    saved = [count(report.model_calls_saved, "model call")]
    saved += [count(report.tokens_saved, "token")] * bool(report.tokens_saved)
    say(f"  coverage   {_share(report.coverage)} of {count(report.held_out, 'held-out request')}")
    say(f"  agreement  {_share(report.agreement)}")
    say(f"  would save {' and '.join(saved)}")
    for reason, number in report.left_out.items():
        say(f"  left out   {number:,}: {reason}", "dim")
    if not report.rules:
        return
    rules = table("rule", ">support", ">agreement", "mode", "example")
    for rule in sorted(report.rules, key=lambda rule: -(rule.support or 0))[:_RULES_SHOWN]:
        mode = text("shadow", "yellow") if rule.shadow else text("acts", "green")
        example = line(next(iter(rule.examples), ""), 50, "dim")
        rules.add_row(text(rule.name), f"{rule.support:,}", _share(rule.agreement), mode, example)
    say()
    say(rules)
    if (more := len(report.rules) - _RULES_SHOWN) > 0:
        say(f"and {more:,} more", "dim")
    say(f"\nRead {out}, then list it under `rules` in the app.")
    if inferred:
        say("With no app, every tool counts as having side effects, so no rule acts yet.")
    elif any(rule.shadow for rule in report.rules):
        say("Rules for side effects start in shadow mode: see `toolrail shadows`.")


def shadows(
    since: Since = None,
    tenant: Tenant = None,
    limit: Limit = 5_000,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show how often each shadow rule agreed with the model."""
    from dataclasses import asdict

    from ..offline.learn import Agreement, shadow_agreement
    from ..store.base import Query

    query = Query(since=time_of(since, "--since"), tenant=tenant)
    with load_rail(app, store) as rail:
        compared = wait(shadow_agreement(rail.app.store, query, limit))
    names = [each.name for each in rail.app.rules.compiled if each.rule.shadow]
    found = [compared.get(name) or Agreement(name, 0, 0, ()) for name in names]
    if as_json:
        print_json([asdict(each) for each in found])
        return
    rows = table("rule", ">compared", ">agreed", "a run that disagreed")
    for each in found:
        share = _share(each.share if each.compared else None)
        rows.add_row(text(each.rule), f"{each.compared:,}", share, "".join(each.disagreements[:1]))
    if found:
        say(rows)
    say("\nLet one act with `toolrail promote RULE`." if found else "The app has no shadow rules.")


def promote(
    rule: Annotated[str, typer.Argument(help="The shadow rule's name.")],
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Let a shadow rule act, by changing its line in its file."""
    from difflib import get_close_matches

    from ..offline.learn import promote

    with load_rail(app, store) as rail:
        rules = {each.name: each.rule for each in rail.app.rules.compiled}
    if rule not in rules:
        close = get_close_matches(rule, rules, 1)
        hint = f"Did you mean {close[0]!r}?" if close else "See `toolrail shadows`."
        raise NotFound(f"The app has no rule {rule!r}. {hint}")
    if (source := rules[rule].source) is None:
        raise InputError(f"Rule {rule!r} is written in Python: remove its shadow=True there.")
    file = source.rpartition(":")[0]
    changed = promote(file, rule)
    if as_json:
        print_json({"rule": rule, "file": file, "changed": changed})
    else:
        say(f"{rule} now acts: {file} is changed." if changed else f"{rule} already acts.")
