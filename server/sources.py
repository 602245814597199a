"""Whether the files on disk are still the ones that the service runs."""

import hashlib
import site
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..core.errors import ConfigError
from ..core.yaml_file import read_yaml, typed
from .reloading import Reloader

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_NOT_CODE = ("rules", "lists", "expansions", "ignore", "small_talk", "store", "server")
"""Sections of an app or rules file that load again by themselves, or that decide no run."""


class Sources:
    """The app's own modules, its app file and the files named there, as they were at the start."""

    def __init__(self, rules: Reloader | None) -> None:
        self._rules = rules
        self._started = time.time()
        self._sections = {path: _sections(path) for path in (rules.paths if rules else ())}
        named = [file for path, held in self._sections.items() for file in _named(held, path)]
        self._digests = {path: _digest(path) for path in (*_own_modules(), *named)}

    def stale(self) -> list[str]:
        """A sentence for each file that is not in force as it stands. It reads the disk."""
        changed = [path for path, digest in self._digests.items() if _digest(path) != digest]
        imported_later = (path for path in _own_modules() if path not in self._digests)
        changed += [path for path in imported_later if _modified(path) > self._started]
        changed += [path for path, held in self._sections.items() if _sections(path) != held]
        found = [f"{path.name} has changed since the service started." for path in changed]
        if self._rules and self._rules.is_behind:
            found.append("The rules have changed, and are about to load.")
        elif self._rules and self._rules.problem:
            found.append(f"The rules did not load: {self._rules.problem}")
        return found


def _own_modules() -> list[Path]:
    # From `vars`, since a lazy module imports something when it is asked for a name.
    files = (getattr(each, "__dict__", {}).get("__file__") for each in sys.modules.copy().values())
    return [Path(f) for f in files if isinstance(f, str) and not f.startswith(_INSTALLED)]


def _digest(path: Path) -> bytes | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None


def _modified(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _sections(path: Path) -> dict[str, Any]:
    """Empty for a file that cannot be read, which the reloader reports."""
    with suppress(ConfigError):
        if isinstance(held := typed(read_yaml(path)), dict):
            return {name: value for name, value in held.items() if name not in _NOT_CODE}
    return {}


def _named(value: Any, app_file: Path) -> Iterator[Path]:
    """Such as an OpenAPI document."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _named(item, app_file)
    elif isinstance(value, str):
        with suppress(OSError):  # a text that is too long for a name
            if (file := app_file.parent / value).is_file() and file.suffix != ".py":
                yield file
