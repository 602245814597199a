"""Rules learned from public traffic, scored on requests that the learner never saw."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from toolrail.offline.learn import Example, infer_tools, learn, read_traffic, write_rules
from toolrail.rules.book import RuleBook
from toolrail.rules.engine.text import words_of
from toolrail.rules.files import load_rules

from .report import Table, main

SETS = {"bitext": "Bitext", "snips": "SNIPS", "clinc150": "CLINC150", "xsid-zh": "xSID Chinese"}


def score(examples: Sequence[Example], folds: Sequence[int]) -> dict[str, float]:
    """Learn without each of these fifths in turn, write and load the file, and match that fifth."""
    tools = {tool.name: tool for tool in infer_tools(examples, read_only=True)}
    asked = hits = right = cached = rules = 0
    learning = matching = 0.0
    for fold in folds:
        seen = [example for index, example in enumerate(examples) if index % 5 != fold]
        unseen = examples[fold::5]
        start = time.process_time()
        report = learn(seen, tools.values())
        learning += time.process_time() - start
        with tempfile.TemporaryDirectory() as folder:
            write_rules(report.rules, Path(folder, "rules.yaml"))
            book = RuleBook(load_rules(Path(folder, "rules.yaml")), tools.get, tools)
        start = time.process_time()
        found = [(book.match(example.text).hit, example) for example in unseen]
        matching += time.process_time() - start
        hits += sum(hit is not None for hit, _ in found)
        right += sum((h.tool, h.arguments) == (e.tool, e.arguments) for h, e in found if h)
        texts = {tuple(words_of(example.text)) for example in seen}
        cached += sum(tuple(words_of(example.text)) in texts for example in unseen)
        asked, rules = asked + len(unseen), rules + len(book.rules)
    return {
        "coverage": hits / asked,
        "right": right / max(hits, 1),
        "cached": cached / asked,
        "rules": rules / len(folds),
        "seconds": learning / len(folds),
        "µs": matching / asked * 1e6,
    }


def measure(data: Path | None) -> list[Table]:
    if data is None:
        return []
    rows = []
    for file, name in SETS.items():
        examples = read_traffic(data / "traffic" / f"{file}.jsonl")
        got = score(examples, range(5 if len(examples) < 2000 else 2))
        shares = [f"{got[key]:.1%}" for key in ("coverage", "right", "cached")]
        rest = [f"{got[key]:.0f}" for key in ("rules", "seconds", "µs")]
        rows.append([name, f"{len(examples):,}", *shares, *rest])
    method = (
        "Default settings. Rules are learned from four fifths of a set and matched against the "
        "other fifth, for two different fifths (all five for xSID). A hit is right if the tool and "
        "every argument are; one on an out-of-scope request is wrong. Times are CPU time. The "
        "defaults were chosen on these same sets. Data: Bitext Innovations 2022 "
        "(CDLA-Sharing-1.0; generated from templates, which flatters learning), Coucke et al. 2018 "
        "(CC0), Larson et al. 2019 (CC BY 3.0), van der Goot et al. 2021 (CC BY-SA 4.0)."
    )
    header = ["set", "requests", "coverage", "right", "an exact-match cache covers"]
    header += ["rules", "s to learn", "µs to match"]
    return [Table("Learned rules", method, header, rows)]


if __name__ == "__main__":
    main(measure)
