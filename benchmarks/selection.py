"""How often the right tool is offered, and what choosing costs."""

import random
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import mean
from typing import Any

from toolrail import Rail, Tool
from toolrail.core.limits import Limits

from .report import Table, main
from .selection_sets import Labelled, bfcl, toole, traffic

_REQUESTS = 300
_WHOLE = Limits().max_tools


def _rail(tools: list[dict[str, Any]], **options: Any) -> Rail:
    return Rail(tools=[Tool(**tool, handler=dict) for tool in tools], **options)


def _recall(labelled: Labelled, **options: Any) -> str:
    rail = _rail(labelled.tools, **options)
    shares = (
        len(right & {tool.name for tool in rail.select(text)}) / len(right)
        for text, right in labelled.requests[1::2]
    )
    return f"{mean(shares):.1%}"


def _recalls(data: Path) -> Table:
    sets = [
        ("BFCL live_multiple", bfcl(data, "live_multiple"), 8),
        ("ToolE", toole(data), 8),
        ("BFCL parallel_multiple", bfcl(data, "parallel_multiple"), 8),
        ("CLINC150, names alone", traffic(data, "clinc150", 0), 8),
        ("CLINC150, 5 examples a tool", traffic(data, "clinc150", 5), 8),
        ("xSID Chinese, English names alone", traffic(data, "xsid-zh", 0), 2),
        ("xSID Chinese, 3 examples a tool", traffic(data, "xsid-zh", 3), 2),
    ]
    rows = []
    for title, labelled, offered in sets:
        recalls = [_recall(labelled, max_tools=offered, embeddings=on) for on in (False, True)]
        # A small set would be offered whole.
        recalls.append(_recall(labelled) if len(labelled.tools) > _WHOLE else "")
        rows.append([title, len(labelled.tools), len(labelled.requests[1::2]), offered, *recalls])
    return Table(
        "Tool selection: recall",
        "The share of a request's right tools that `rail.select` offers, with all of a set's tools "
        "in one catalog. The defaults were chosen on the first, third, fifth... request of each "
        "set; these are the others. Data: Berkeley Function Calling Leaderboard v4; ToolE (Huang "
        "et al. 2024); CLINC150 (Larson et al. 2019); xSID (van der Goot et al. 2021).",
        ["set", "tools", "requests", "`max_tools`", "lexical", "`embeddings=True`", "at defaults"],
        rows,
    )


def _milliseconds(rail: Rail, texts: list[str]) -> str:
    start = time.process_time()
    for text in texts:
        rail.select(text)
    return f"{(time.process_time() - start) * 1000 / len(texts):.3f} ms"


def _speeds(labelled: Labelled) -> Table:
    said = [text for text, _ in labelled.requests]
    pick = random.Random(0)
    short = pick.sample(said, _REQUESTS)
    long = [" ".join(pick.sample(said, 400))[:16_000] for _ in range(_REQUESTS)]
    _rail(labelled.tools)  # imports are not part of loading
    rows = []
    for size in (8, 100, 1_000, 10_000):
        copies = enumerate(islice(cycle(labelled.tools), size))
        tools = [{**tool, "name": f"{tool['name']}_{number}"} for number, tool in copies]
        start = time.process_time()
        rail = _rail(tools)
        load = f"{time.process_time() - start:.2f} s"
        rows.append([f"{size:,}", load, _milliseconds(rail, short), _milliseconds(rail, long)])
    return Table(
        "Tool selection: speed",
        "CPU time of lexical selection, on BFCL live_multiple's tools, repeated under new names. "
        f"Loading makes the `Tool`s and the `Rail`. `select` is the mean of {_REQUESTS} different "
        "requests, from the first one on.",
        ["tools", "load", "`select`", "`select`, 16,000 characters"],
        rows,
    )


def measure(data: Path | None) -> list[Table]:
    if data is None:
        return []
    return [_speeds(bfcl(data, "live_multiple")), _recalls(data)]


if __name__ == "__main__":
    main(measure)
