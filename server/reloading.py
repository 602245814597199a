"""Loading changed rules without a restart."""

import asyncio
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from prometheus_client import Counter

from ..appfile import read_rules, rule_files
from ..assembly import RuleSource, rules_of
from ..core.errors import ConfigError
from ..core.yaml_file import MAX_BYTES, parse_yaml
from ..rail import Rail
from ..rules.files import load_rules
from ..rules.rule import Rule
from .logs import log

_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class RuleFiles:
    """Where a rail's rules come from, so that the service can load them again.

    Args:
        paths: Returns the files to watch.
        read: Returns all of the rail's rules, as the files have them at that moment.
    """

    paths: Callable[[], Sequence[Path]]
    read: Callable[[], RuleSource]

    @classmethod
    def of_app(cls, app_file: str | os.PathLike[str]) -> Self:
        """The rules in `app_file`, and in the rule files that it names."""
        path = Path(app_file).absolute()
        return cls(partial(rule_files, path), partial(read_rules, path))

    @classmethod
    def of(cls, *rules: Rule | str | os.PathLike[str]) -> Self:
        """From what the rail was given as `rules`: paths, and any `Rule`s."""
        return cls(lambda: [Path(r) for r in rules if not isinstance(r, Rule)], lambda: rules)

    @classmethod
    def found_in(cls, rail: Rail) -> Self | None:
        """The rule files that `rail` took whole, if any. Its other rules stay as they are."""
        sources: list[Rule | Path] = []
        for file, group in groupby(rail.app.rules.rules, lambda rule: rule.file):
            rules = list(group)
            sources += [Path(file).absolute()] if _is_all_of(file, rules) else rules
        return cls.of(*sources) if any(isinstance(each, Path) for each in sources) else None


def _is_all_of(file: str, rules: list[Rule]) -> bool:
    try:
        return bool(file) and [r.source for r in load_rules(file)] == [r.source for r in rules]
    except ConfigError:  # an app file, with its rules inline
        return False


class Reloader:
    def __init__(self, rail: Rail, files: RuleFiles, count: Counter) -> None:
        self._rail = rail
        self._files = files
        self._count = count
        self.paths = list(files.paths())
        self._loaded = self._stamps()
        self._loading = 0
        self._in_force = _contents(self.paths)
        self.problem: str | None = None
        """Why the files as they stand are not in force."""

    @property
    def is_behind(self) -> bool:
        """Whether the files have changed since the last load that ended."""
        return self._stamps() != self._loaded or self._loading > 0

    async def watch(self) -> None:
        """Reload when the files change. It polls, since a mounted volume sends no events."""
        seen = self._loaded
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            before, seen = seen, self._stamps()
            if seen == before != self._loaded:  # unchanged for one poll, so not half written
                await self.reload()

    async def reload(self) -> None:
        """If the files are wrong, the old rules stay and `problem` says why."""
        self._loaded = self._stamps()
        self._loading += 1
        try:
            await asyncio.to_thread(self._load)
        except Exception as error:
            self.problem = str(error) if isinstance(error, ConfigError) else type(error).__name__
            log(logging.ERROR, "rules_rejected", problem=self.problem)
        else:
            self.problem = None
            log(logging.INFO, "rules_loaded", version=self._rail.app.rules.version)
        finally:
            self._loading -= 1
        self._count.labels("rejected" if self.problem else "loaded").inc()

    def _load(self) -> None:
        self.paths = list(self._files.paths())
        contents = _contents(self.paths)
        for path, data in contents.items():
            _check_complete(path, data, self._in_force.get(path, b""))
        rules = list(rules_of(self._files.read()))
        if _contents(self.paths) != contents:
            raise ConfigError("A file changed while it was read. It loads once it is at rest.")
        self._rail.set_rules(rules)
        self._in_force = contents

    def _stamps(self) -> list[tuple[int, ...] | None]:
        return [_stamp(path) for path in self.paths]


def _contents(paths: Sequence[Path]) -> dict[Path, bytes]:
    """A file that is missing or too large is left to its reader, which says so."""
    contents = {}
    for path in paths:
        with suppress(OSError):
            if path.stat().st_size <= MAX_BYTES:
                contents[path] = path.read_bytes()
    return contents


def _check_complete(path: Path, data: bytes, before: bytes) -> None:
    """A failed save or copy leaves a file that is valid YAML, and has lost its rules."""
    if data == before:
        return
    if _is_blank(parse_yaml(data, str(path))) and not _is_blank(parse_yaml(before, str(path))):
        raise ConfigError(
            f"{path}: is empty or names no rules, so the old rules stay. "
            "To have none, write `rules: []`."
        )
    around = before[len(data) - 1 : len(data) + 1]
    if data and before.startswith(data) and b"\n" not in around and b"\r" not in around:
        raise ConfigError(
            f"{path}: stops in the middle of a line, as if half written, so the old rules stay. "
            "If it is complete, end it with a line break."
        )


def _is_blank(node: Any) -> bool:
    if isinstance(node, dict):
        return _is_blank(node.get("rules"))
    return node is None or (isinstance(node, list) and node[-1:] == [None])


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
