"""MkDocs hooks, which fit pages that are written for the repository to the site."""

import os
import re
from base64 import b64encode
from pathlib import Path

import mermaidx

ROOT = Path(__file__).parents[1]
DIAGRAM = re.compile(r"^```mermaid\n(.*?)^```", re.DOTALL | re.MULTILINE)
LINK_UP = re.compile(r"\[([^]]+)\]\((\.\./[^)#]+)[^)]*\)")
TABLE_ROW = re.compile(r"^\|.*", re.MULTILINE)
CODE = re.compile(r"`[^`]+`")


def on_page_markdown(markdown, page, **_):
    folder = Path(page.file.abs_src_path).parent
    markdown = LINK_UP.sub(lambda link: _named_if_outside(link, folder), markdown)
    # In a table, GitHub needs a backslash before a `|` in code. MkDocs would show the backslash.
    markdown = TABLE_ROW.sub(
        lambda row: CODE.sub(lambda code: code[0].replace(r"\|", "|"), row[0]), markdown
    )
    return DIAGRAM.sub(_drawn, markdown)


def _named_if_outside(link, folder):
    """The site holds only docs/, so a link to another file of the repository becomes its path."""
    target = Path(os.path.normpath(folder / link[2]))
    if target.is_relative_to(ROOT / "docs") or not target.exists():
        return link[0]
    return f"{link[1]} (`{target.relative_to(ROOT).as_posix()}`)"


def _drawn(diagram):
    """Drawn here, since the theme would have the browser fetch Mermaid from another host."""
    svg = b64encode(mermaidx.render(diagram[1]).svg().encode()).decode()
    return f"![Diagram](data:image/svg+xml;base64,{svg})"
