"""The commands for writing an app: init, check and tools."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..core.errors import InputError, NotFound
from .options import AppOption, JsonOption, StoreOption, load_rail
from .output import console, line, print_json, say, text

if TYPE_CHECKING:
    from ..core.values import JsonObject
    from ..tools.tool import Tool

_FIRST_REQUESTS = {
    None: "how many A1 are left?",
    "shop": "where is my order 20260827-1002?",
    "weather": "weather in Lisbon",
}


def init(
    folder: Annotated[Path, typer.Argument(help="Made if it is missing.")] = Path(),
    example: Annotated[
        Literal["shop", "weather"] | None, typer.Option(help="Start from a copy of an example.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Start an app: an app file and its tools. No file is overwritten."""
    here = Path(__file__).parent
    sources = {"toolrail.yaml": here / "starter.yaml", "tools.py": here / "starter_tools.txt"}
    if example:
        files = sorted((here.parent / "examples" / example).glob("[!_]*.*"))
        sources = {file.name: file for file in files}
    if taken := [str(folder / name) for name in sources if (folder / name).exists()]:
        raise InputError(f"Already there: {', '.join(taken)}. Name a new folder: toolrail init app")
    contents = {folder / name: source.read_bytes() for name, source in sources.items()}
    if not (folder / ".gitignore").exists():
        contents[folder / ".gitignore"] = b".toolrail/\n__pycache__/\n"
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        with path.open("xb") as file:
            file.write(content)
    if as_json:
        print_json({"files": [str(path) for path in contents]})
        return
    say(f"Wrote {', '.join(map(str, contents))}. Now try:")
    if folder != Path():
        say(f"  cd {shlex.quote(str(folder))}", "bold")
    say(f'  toolrail run "{_FIRST_REQUESTS[example]}"', "bold")


def check(
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List every problem in the app, its rules and its descriptions."""
    from dataclasses import asdict

    from ..core.templates import count
    from .checking import check_app

    found = check_app(app, store)
    errors = sum(finding.severity == "error" for finding in found.findings)
    warnings = len(found.findings) - errors
    failed = bool(errors or (strict and warnings))
    if as_json:
        print_json({"ok": not failed, **asdict(found)})
        raise typer.Exit(failed)
    for finding in found.findings:
        shown = text(finding)
        shown.highlight_regex(r"^.*?(?=(error|warning): )", "bold")
        style = "red" if finding.severity == "error" else "yellow"
        shown.highlight_words([f"{finding.severity}:"], style)
        console().print(shown, soft_wrap=True)
    verdict = f"{count(errors, 'error')}, {count(warnings, 'warning')}"
    say(
        f"{verdict if found.findings else 'No problems'} "
        f"in {count(found.tools, 'tool')} and {count(found.rules, 'rule')}.",
        "red" if failed else "green",
    )
    raise typer.Exit(failed)


def tools(
    name: Annotated[
        str | None, typer.Argument(help="One tool to show in full, as NAME or NAME@VERSION.")
    ] = None,
    select: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only those offered for this request.")
    ] = None,
    app: AppOption = None,
    store: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the app's tools, with their parameters and guards."""
    from collections import Counter

    from ..core.caller import ANONYMOUS

    with load_rail(app, store) as rail:
        catalog = rail.app.catalog
        listed = list(catalog) if select is None else rail.select(select)
    rules = Counter(rule.tool_name.partition("@")[0] for rule in rail.app.rules.rules)
    if name is not None:
        if (tool := catalog.find(name)) is None:
            close = ", ".join(catalog.close_names(name, ANONYMOUS))
            raise NotFound(f"There is no tool {name!r}." + f" Close names: {close}." * bool(close))
        print_json(_tool_json(tool, rules[tool.name]))
        return
    if as_json:
        print_json([_tool_json(tool, rules[tool.name]) for tool in listed])
        return
    for tool in listed:
        required = tool.schema.get("required", ())
        names = [p + "?" * (p not in required) for p in tool.schema.get("properties", ())]
        version = f"@{tool.version}" * (tool.version != "1" or tool is not catalog.find(tool.name))
        say(text(tool.name + version, "bold cyan") + text(f"({', '.join(names)})"))
        say(
            text("  ") + line(tool.description or "(no description)", min(console().width, 160) - 2)
        )
        say(f"  {' · '.join(_traits(tool, rules[tool.name]))}", "dim")
    if not listed:
        say("No tools.")


def _traits(tool: "Tool", rules: int) -> list[str]:
    from ..core.templates import count

    def when(condition: object) -> str:
        test = condition if isinstance(condition, str) else "a function says so"
        return "" if condition is True else f" if {test}"

    traits = {
        "workflow": hasattr(tool, "steps"),
        "read-only" if tool.read_only else "idempotent" if tool.idempotent else "writes": True,
        f"confirm{when(tool.confirm)}": tool.confirm,
        f"approval by {tool.approval}{when(tool.approval_when)}": tool.approval,
        f"scopes {', '.join(tool.scopes)}": tool.scopes,
        f"binds {', '.join(tool.bind)}": tool.bind,
        f"cached {tool.cache:g} s": tool.cache,
        "untrusted": tool.untrusted,
        "not offered": not tool.offered,
        count(rules, "rule"): rules,
    }
    return [trait for trait, applies in traits.items() if applies]


def _tool_json(tool: "Tool", rules: int) -> "JsonObject":
    plain = ("name", "version", "description", "read_only", "idempotent", "final", "offered")
    guards = ("timeout", "retries", "cache", "scopes", "approval", "untrusted")
    return {
        **{name: getattr(tool, name) for name in (*plain, *guards)},
        "confirm": tool.confirm if isinstance(tool.confirm, str) else bool(tool.confirm),
        "parameters": tool.schema,
        "returns": tool.result_schema,
        "rules": rules,
    }
