"""Rules and a router together, scored on requests that the learner never saw.

`tracer-llm` is compared if it is installed. It holds numpy back, so it is not among the peers.
"""

import json
import tempfile
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from random import Random

import numpy as np
from langchain_core.embeddings import Embeddings

from toolrail import Rail, Tool
from toolrail.offline.learn import Example, infer_tools, learn, read_traffic, write_rules
from toolrail.tools.selection.embeddings import embeddings_for

from .report import Table, main

JOINTS = (" and ", " and then ", " and also ", ". ", ", ", " ")
NEGATIONS = ("don't ", "do not ", "please don't ", "never ", "I don't want you to ", "no need to ")
HEADER = ["set", "coverage", "right", "reported, in scope", "joined", "negated", "s to learn"]
HEADER += ["µs to route"]
METHOD = (
    "Default settings. It learns from four fifths of a set, and is scored on the other fifth. A "
    "hit is right if the tool and every argument are. For CLINC150, out-of-scope requests count as "
    "a fifth of all, and a hit on one is wrong. They are either its own 200, none of them learned "
    "from, or the requests of 30 tools that were hidden from the learner: every fifth tool by "
    "name, or a random draw. The defaults were chosen on these same sets, but by the scores of "
    "other fifths and other draws; 157 of CLINC150's own 200 helped too. Which tools are hidden "
    "matters, since most wrong hits are on a near twin of a known tool: the four draws that helped "
    "to choose the defaults gave from 98% to 99%. `joined` and `negated` are the shares taken of "
    "1,000 test requests that were joined in pairs or negated. Times are CPU time, without the "
    "embedding model's. Data: as for learned rules."
)


@dataclass(frozen=True)
class Split:
    seen: Sequence[Example]
    unseen: Sequence[Example]
    strays: Sequence[Example] = ()
    """Out of scope. Together they count as a fifth of the test."""


def split(examples: Sequence[Example], hidden: Collection[str] = ()) -> Split:
    inside = [(n, e) for n, e in enumerate(examples) if e.tool and e.tool not in hidden]
    return Split(
        [e for n, e in inside if n % 5],
        [e for n, e in inside if n % 5 == 0],
        [e for e in examples[::5] if e.tool in hidden] or [e for e in examples if not e.tool],
    )


def shares(data: Split, choose: Callable[[str], object]) -> list[str]:
    """Coverage, and the share that is right. `choose` gives a tool and arguments, or `None`."""
    taken = [(found, e) for e in data.unseen if (found := choose(e.text))]
    right = sum(found == (e.tool, e.arguments) for found, e in taken)
    extra = len(data.unseen) / 4 if data.strays else 0
    hits = len(taken) + sum(extra / len(data.strays) for e in data.strays if choose(e.text))
    return [f"{hits / (len(data.unseen) + extra):.1%}", f"{right / max(hits, 1):.1%}"]


class Remembered(Embeddings):
    """Each text is embedded once, so that all contenders get the same vectors."""

    def __init__(self, model: Embeddings) -> None:
        self._model = model
        self.vectors: dict[str, list[float]] = {}

    def embed_query(self, text: str) -> list[float]:
        if text not in self.vectors:
            self.vectors[text] = self._model.embed_query(text)
        return self.vectors[text]

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return list(map(self.embed_query, texts))


def row(name: str, data: Split, embeddings: Embeddings | None = None) -> list[object]:
    tools = [
        Tool(name=spec.name, parameters=spec.schema, handler=dict, read_only=True)
        for spec in infer_tools(data.seen)
    ]
    start = time.process_time()
    report = learn(data.seen, tools, router=True, embeddings=embeddings)
    learning = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        write_rules(report.rules, path := Path(folder, "learned.yaml"))
        rail = Rail(tools, path, embeddings=embeddings)

    def choose(text: str) -> object:
        plan = rail.match(text)
        return plan and (plan.calls[0].tool, plan.calls[0].arguments)

    scored, texts = shares(data, choose), [e.text for e in data.unseen]
    start = time.process_time()
    for text in texts:
        rail.match(text)
    routing = (time.process_time() - start) / len(texts)
    pick = Random(0).choice
    joined = [pick(texts).rstrip(".?!") + pick(JOINTS) + pick(texts) for _ in range(1000)]
    negated = [pick(NEGATIONS) + pick(texts) for _ in range(1000)]
    fooled = [f"{np.mean([bool(choose(t)) for t in some]):.1%}" for some in (joined, negated)]
    reported = f"{report.coverage:.1%} at {report.agreement or 0:.1%}"
    return [name, *scored, reported, *fooled, f"{learning:.0f}", f"{routing * 1e6:.0f}"]


def tracer_row(name: str, data: Split, embeddings: Embeddings) -> list[object]:
    """`tracer-llm` at a target of 99%, and otherwise with its defaults."""
    import tracer

    def vectors(texts: list[str]) -> np.ndarray:
        found = np.array(embeddings.embed_documents(texts), np.float32)
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    config = tracer.FitConfig(0.99, frontier_targets=(0.99,), verbose=False)
    with tempfile.TemporaryDirectory() as folder:
        lines = (json.dumps({"input": e.text, "teacher": e.tool}) for e in data.seen)
        (traces := Path(folder, "traces.jsonl")).write_text("\n".join(lines))
        start = time.process_time()
        tracer.fit(traces, Path(folder, "out"), vectors([e.text for e in data.seen]), config)
        learning = time.process_time() - start
        router = tracer.load_router(Path(folder, "out"))
    texts = [e.text for e in (*data.unseen, *data.strays)]
    found = router.predict_batch(vectors(texts))
    answers = zip(texts, found["labels"], found["handled"], strict=True)
    chosen = {text: (label, {}) for text, label, handled in answers if handled}
    return [name, *shares(data, chosen.get), "", "", "", f"{learning:.0f}", ""]


def measure(data: Path | None) -> list[Table]:
    if data is None:
        return []
    bitext, snips, clinc = (
        read_traffic(data / "traffic" / f"{name}.jsonl") for name in ("bitext", "snips", "clinc150")
    )
    model = Remembered(embeddings_for(True))
    model.embed_documents([example.text for example in clinc])
    names = sorted({example.tool for example in clinc if example.tool})
    mixed = [example for example in (*snips, *clinc) if example.tool][:25_000]
    rows = [
        row("Bitext", split(bitext)),
        row("SNIPS", split(snips)),
        row("CLINC150", split(clinc)),
        row("CLINC150, hidden tools", split(clinc, names[2::5])),
        *(
            row(
                f"CLINC150, hidden tools, draw {n}", split(clinc, Random(100 + n).sample(names, 30))
            )
            for n in (1, 2, 3)
        ),
        row("SNIPS and CLINC150, 20,000 to learn from", split(mixed)),
        row("CLINC150, MiniLM", split(clinc), model),
    ]
    if find_spec("tracer"):
        rows.append(tracer_row("CLINC150, MiniLM, tracer-llm", split(clinc), model))
    return [Table("Rules and a router", METHOD, HEADER, rows)]


if __name__ == "__main__":
    main(measure)
