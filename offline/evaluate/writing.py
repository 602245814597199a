"""Writing a case as YAML, alone or at the end of a cases file."""

import codecs
import os
import sys
from pathlib import Path
from textwrap import indent
from typing import Any

import yaml

from ...core.codec import to_json
from ...core.errors import ConfigError
from ...core.values import JsonObject
from ...core.yaml_file import Map, Seq, parse_yaml, read_yaml


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Unquoted, some characters would be refused as look-alikes of YAML's syntax."""
        is_plain = value.isascii() and value.isprintable()
        return super().represent_scalar(tag, value, style if is_plain else '"')


def _item(case: JsonObject, margin: str) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": sys.maxsize}
    return indent(yaml.dump([to_json(case)], Dumper=_Dumper, **options), margin)


def cases_text(case: JsonObject) -> str:
    """A cases file that holds this one case."""
    return "cases:\n" + _item(case, "  ")


def add_case(path: str | os.PathLike[str], case: JsonObject) -> None:
    """What the file already holds stays as it is, comments included."""
    file = Path(path)
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(cases_text(case), encoding="utf-8")
        return
    root, old = read_yaml(file), file.read_bytes()
    if old.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise ConfigError(f"{file}: is UTF-16 text. To add a case to it, save it as UTF-8.")
    cases = root.get("cases") if isinstance(root, Map) and [*root][-1:] == ["cases"] else None
    line = old.splitlines()[cases.line - 1] if isinstance(cases, Seq) else b""
    margin, dash, _ = line.partition(b"-")
    if not isinstance(cases, Seq) or not dash or margin.strip():
        raise ConfigError(f"{file}: to take a case, it must end with `cases:` and its list.")
    if any(isinstance(each, Map) and each.get("name") == case["name"] for each in cases):
        raise ConfigError(f"{file}: there is already a case named {case['name']!r}.")
    added = b"\n" + _item(case, margin.decode()).encode()
    parse_yaml(old + added, str(file))
    with file.open("ab") as end:
        end.write(added)
