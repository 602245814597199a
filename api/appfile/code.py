"""Importing the Python that an app names: `tools.py`, `tools.py:name` or `package.module:name`."""

import importlib
import importlib.util
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from ..core.errors import ConfigError, ToolrailError
from ..core.hints import did_you_mean
from ..core.secrets import Redactor, credentials_in
from ..core.values import digest

_REFERENCE = re.compile(r"(.+\.py|[\w.]+)(?::([\w.]+))?")
_IN_FILE = re.compile(r"\S[^\n]*\.py:[\w.]+")
_folders: set[Path] = set()
"""Those that apps were imported from."""


def names_code(value: object) -> bool:
    """Whether a value that may also be plain text is a `file.py:name`."""
    return isinstance(value, str) and bool(_IN_FILE.fullmatch(value))


def load(reference: str, folder: Path) -> Any:
    """The module, or the thing in it. A file's path starts from `folder`."""
    parts = _REFERENCE.fullmatch(reference.strip())
    if parts is None:
        raise ConfigError(f"{reference!r} is not a file.py, a file.py:name or a module:name.")
    source, name = parts.groups()
    module = _module(source, folder)
    try:
        return reduce(getattr, name.split("."), module) if name else module
    except AttributeError:
        raise ConfigError(f"{source} has no {name!r}.{did_you_mean(name, vars(module))}") from None


def _module(source: str, folder: Path) -> ModuleType:
    file = folder / os.path.expanduser(source)
    if source.endswith(".py") and not file.is_file():
        raise ConfigError(f"There is no file {file}.")
    try:
        if source.endswith(".py"):
            return _from_file(Path(os.path.abspath(file)))
        with _importing_from(Path(os.path.abspath(folder))):
            return importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ConfigError(_explained(error, source)) from error


def _from_file(file: Path) -> ModuleType:
    """Under the name that the user's own `import` would give it, so that both get one module."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    parts = [part for part in file.relative_to(root).with_suffix("").parts if part != "__init__"]
    with _importing_from(file.parent), _importing_from(root):
        if all(map(str.isidentifier, parts)) and _is_free(parts[0], root):
            return importlib.import_module(".".join(parts))
        return _under_another_name(file)


def _is_free(name: str, root: Path) -> bool:
    """Whether importing `name` gives what is in `root`."""
    if name in sys.modules:
        return _home(sys.modules[name]) == root
    return name not in sys.stdlib_module_names and not (
        (root / f"{name}.py").is_file() and (root / name / "__init__.py").is_file()
    )


def _under_another_name(file: Path) -> ModuleType:
    name = f"_toolrail_app_{digest(str(file))}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec and spec.loader
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _home(module: ModuleType) -> Path | None:
    """The folder that a top-level module was imported from."""
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if file is None:
        return None
    found = Path(os.path.abspath(file))
    return found.parent.parent if found.stem == "__init__" else found.parent


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """The folder comes first while the app loads, and last from then on, so that a user's
    `queue.py` does not take the place of what a library imports later."""
    _forget_namesakes(folder)
    if str(folder) not in sys.path:
        _folders.add(folder)
        sys.path.append(str(folder))
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _forget_namesakes(folder: Path) -> None:
    """Two apps in one process may each have a `tools.py` and a `db.py`."""
    if not (others := _folders - {folder}) or not folder.is_dir():
        return
    for name in {entry.stem for entry in folder.iterdir()} & sys.modules.keys():
        if _home(sys.modules[name]) in others and name != __package__:
            for loaded in [each for each in sys.modules if each.partition(".")[0] == name]:
                del sys.modules[loaded]


def _explained(error: BaseException, source: str) -> str:
    """The error, at the innermost line of the user's own code."""
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return f"{shown(error.filename)}:{error.lineno}: {type(error).__name__}: {error.msg}"
    said = str(error) if isinstance(error, ToolrailError) else f"{type(error).__name__}: {error}"
    said = Redactor(credentials_in(os.environ)).redact_error(said)
    installed = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    foreign = ("<", str(Path(__file__).parents[1]), *installed)
    frames = traceback.extract_tb(error.__traceback__)
    if own := [frame for frame in frames if not frame.filename.startswith(foreign)]:
        return f"{shown(own[-1].filename)}:{own[-1].lineno}: {said}"
    return f"{source} cannot be imported: {said}"


def shown(file: str) -> str:
    """From the current folder, if it is under it."""
    path = Path(file)
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else file
