"""What all commands share: their options, and getting from those to a rail or a store."""

import gc
import os
import re
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from ..core.errors import ConfigError, InputError, NotFound
from .output import only_json, say

if TYPE_CHECKING:
    from ..appfile import AppFile
    from ..core.caller import Caller
    from ..core.runs import Record
    from ..rail import Rail
    from ..store.base import Store

T = TypeVar("T")

DEFAULT_APPS = ("toolrail.yaml", "toolrail.yml")
DEFAULT_STORE = "sqlite:///.toolrail/runs.db"


def _json(context: typer.Context, wanted: bool) -> bool:
    if wanted:
        context.with_resource(only_json())
    return wanted


AppOption = Annotated[
    str | None,
    typer.Option(
        "--app", metavar="APP", help="A YAML file or file.py:rail.", show_default="toolrail.yaml"
    ),
]
StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="URL",
        help="sqlite:///FILE, postgresql://... or memory.",
        show_default="TOOLRAIL_STORE, the app's, or .toolrail/runs.db",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.", callback=_json)]
CallerOption = Annotated[str | None, typer.Option("--caller", metavar="ID", help="Who is asking.")]
TenantOption = Annotated[
    str | None, typer.Option("--tenant", metavar="NAME", help="The caller's tenant.")
]
ScopeOption = Annotated[
    list[str] | None,
    typer.Option("--scope", metavar="NAME", help="A scope that the caller holds. Repeat for more."),
]


def caller_of(id: str | None, tenant: str | None, scopes: list[str] | None) -> "Caller | None":
    """`None` if no option names one."""
    from ..core.caller import ANONYMOUS, Caller

    if id is None and tenant is None and not scopes:
        return None
    return Caller(ANONYMOUS.id if id is None else id, tenant or "", scopes or ())


def app_file(app: str | None) -> Path | None:
    """The YAML file that `--app` means, or `None` if it names Python."""
    path = Path(app or ".").expanduser()
    if path.is_dir():
        if found := _default_app(path):
            return found
        raise ConfigError(
            f"There is no {path / DEFAULT_APPS[0]}. Start an app with `toolrail init`, "
            "or name one with --app."
        )
    return None if path.suffix == ".py" or (":" in path.name and not path.exists()) else path


def has_app(app: str | None) -> bool:
    return bool(app or _default_app(Path()))


def _default_app(folder: Path) -> Path | None:
    return next((folder / name for name in DEFAULT_APPS if (folder / name).exists()), None)


def chosen_store(store: str | None) -> str | None:
    return store or os.environ.get("TOOLRAIL_STORE", "").strip() or None


def chosen_model() -> str | None:
    return os.environ.get("TOOLRAIL_MODEL", "").strip() or None


@contextmanager
def _lasting_objects() -> Iterator[None]:
    """What is loaded lives as long as the process, so the collector need never look at it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@_lasting_objects()
def load_rail(app: str | None, store: str | None = None) -> "Rail":
    """The app, with the store and the model that the options and the environment choose."""
    from ..telemetry.export import export_globally

    path = app_file(app)
    export_globally()
    if path is None:
        return _adjusted(python_rail(str(app)), chosen_store(store), chosen_model())

    from ..appfile import AppFile

    file = AppFile(path)
    chosen = override(file, store)
    arguments: dict[str, Any] = {"store": DEFAULT_STORE, **file.arguments(), **chosen}

    from ..rail import Rail
    from ..store import open_store

    arguments["store"] = open_store(arguments["store"])  # a bad `--store` is not the file's fault
    with file.reader.at(str(path)):
        return Rail(**arguments)


def override(file: "AppFile", store: str | None) -> dict[str, str]:
    """What is chosen outside the file. The file's own values, and their variables, are dropped."""
    given = {"store": chosen_store(store), "model": chosen_model()}
    chosen = {key: value for key, value in given.items() if value}
    file.root.update(dict.fromkeys(chosen))
    return chosen


def repeated(app: str | None, store: str | None) -> list[str]:
    """These options as a suggested command repeats them. A URL's password is left out."""
    shown = store and re.sub(r"(?<=://)([^/:@]*):.*@", r"\1@", store).partition("?")[0]
    return [*(["--app", app] if app else []), *(["--store", shown] if shown else [])]


def python_rail(app: str) -> "Rail":
    from ..appfile.code import load
    from ..rail import Rail

    reference = f"{app}:rail" if app.endswith(".py") else app
    rail = load(reference, Path())
    if not isinstance(rail, Rail):
        raise ConfigError(f"{reference} is a {type(rail).__name__}, not a Rail.")
    return rail


def _adjusted(rail: "Rail", store: str | None, model: str | None) -> "Rail":
    from dataclasses import replace
    from functools import partial

    from ..llm.providers.models import Models
    from ..store import MemoryStore, open_store

    app = rail.app
    if store or isinstance(app.store, MemoryStore):
        app = replace(app, store=open_store(store or DEFAULT_STORE))
    if model and not app.models:
        on_breaker = partial(app.observer.metrics.breaker, "model")
        app = replace(app, models=Models(model, app.limits, app.observer.spans, on_breaker))
    rail.app = app
    return rail


def load_store(app: str | None, store: str | None, *, create: bool = True) -> "Store":
    """The store alone. The app's code runs only if the app is Python and nothing else names one."""
    from ..store import open_store

    url: Any = chosen_store(store)
    if url is None and has_app(app):
        if (path := app_file(app)) is None:
            return load_rail(app).app.store
        from ..appfile import AppFile

        url = AppFile(path).store()
    url = url or DEFAULT_STORE
    file = re.fullmatch(r"sqlite:///(?!:memory:)([^?]+)", str(url))
    if file and not create and not Path(file[1]).expanduser().exists():
        say(f"There is no store at {file[1]} yet.", "dim", errors=True)
        return open_store(None)
    return open_store(url)


@contextmanager
def opened_store(app: str | None, store: str | None, *, create: bool = True) -> Iterator["Store"]:
    """Without `create`, a SQLite file that is missing stays so, and reads as empty."""
    opened = load_store(app, store, create=create)
    try:
        yield opened
    finally:
        wait(opened.close())


def wait(work: Coroutine[Any, Any, T]) -> T:
    """Run on the loop that a rail's sync methods use. Ctrl-C cancels the work."""
    from ..core.loops import bridge

    return bridge.run(work)


def find_record(store: "Store", id: str) -> "Record":
    """By run id, `tool_call_id` or trace id. Its secrets are not masked yet."""
    if not id.strip():
        raise InputError("The id is empty.")
    if (record := wait(store.get(id.strip()))) is None:
        raise NotFound(f"There is no run, call or trace with the id {id!r}. See `toolrail runs`.")
    return record
