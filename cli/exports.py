"""Exported runs: reading them for `replay`, and writing them with a test for `export`."""

import os
import re
from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from ..core.caller import Caller
from ..core.errors import InputError
from ..core.runs import Record
from ..offline.replay import Export, load
from ..runs import commands
from ..runtime.app import App
from .loading import app_file

_TEST = '''\
"""A recorded run must replay as the same. No model is asked, and no tool runs."""

from pathlib import Path

{imports}
from toolrail.testing import assert_replays

HERE = Path(__file__).parent


def test_{name}_replays():
    rail = {rail}
    assert_replays(rail, HERE / {file!r})
'''


def sources_of(given: Sequence[str]) -> list[Export | str]:
    """Exports, and the ids of stored runs."""
    return [each if isinstance(each, str) else Export.read(each) for each in _files_and_ids(given)]


def _files_and_ids(given: Sequence[str]) -> list[Path | str]:
    found: list[Path | str] = []
    for each in map(str.strip, given):
        if not each:
            raise InputError("The id is empty.")
        if (path := Path(each).expanduser()).is_dir():
            if not (files := sorted(path.glob("*.json"))):
                raise InputError(f"{each} holds no exported run.")
            found += files
        else:
            found.append(each if re.fullmatch(r"\w+", each) and not path.exists() else path)
    return found


async def update_exports(app: App, given: Sequence[str]) -> list[Path]:
    """Rewrite those in which only toolrail's own prompts differ, and say which."""
    exports = {}
    for file in _files_and_ids(given):
        if isinstance(file, str):
            raise InputError(f"--update rewrites exports, and {file} is no file or folder.")
        exports[file] = Export.read(file)
    stale = [file for file, old in exports.items() if (await old.replay(app)).cause == "toolrail"]
    for file in stale:
        (await exports[file].renewed(app)).save(file)
    return stale


async def records_of(
    app: App, sources: Sequence[Export | str], caller: Caller | None
) -> AsyncIterator[Record | Export]:
    for source in sources:
        yield source if isinstance(source, Export) else await commands.load(app, source, caller)


async def stored_record(app: App, source: Export | str, caller: Caller | None) -> Record:
    """An export is loaded into the store, since a fork needs a parent there."""
    id = (await load(app.store, source)).run.id if isinstance(source, Export) else source
    return await commands.load(app, id, caller)


def check_replaceable(file: Path) -> None:
    if file.exists():
        try:
            Export.read(file)
        except InputError:
            raise InputError(f"{file} is there already, and is no export. Name another.") from None


def write_test(export: Path, app: str | None) -> Path:
    """Write a pytest case for the export. An existing one is kept, as it may have been edited."""
    name = re.sub(r"[^0-9A-Za-z]+", "_", export.stem)
    if (path := app_file(app)) is not None:
        imports = "from toolrail import Rail"
        relative = Path(os.path.relpath(path, export.parent)).as_posix()
        rail = f'Rail.from_file(HERE / {relative!r}, model=None, store="memory")'
    else:
        imports = "from toolrail.appfile.code import load"
        reference = f"{app}:rail" if str(app).endswith(".py") else app
        relative = Path(os.path.relpath(Path(), export.parent)).as_posix()
        rail = f"load({reference!r}, HERE / {relative!r})"
    test = export.with_name(f"test_{name}.py")
    source = _TEST.format(imports=imports, name=name, rail=rail, file=export.name)
    if not test.exists():
        test.write_text(source, encoding="utf-8")
    elif repr(export.name) not in test.read_text("utf-8", "replace").replace('"', "'"):
        raise InputError(f"{test} is there already, and tests something else. Name another file.")
    return test
