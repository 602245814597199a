"""What a slot takes: its schema's type, ids of a shape that was seen, or values that are shared."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ...core.values import Json, dumps
from ...rules.engine.slots import Taker
from ...rules.engine.template import escape
from ...rules.engine.text import to_plain
from .frames import SaidArgument

T = TypeVar("T")

MIN_CALLERS = 2
"""Nothing goes into a file unless this many callers said it."""
_RUNS = re.compile(r"[0-9]+|[A-Za-z]+|.", re.DOTALL)
_EMAIL = r"[A-Za-z0-9._+-]+@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+"


class Tally(Generic[T]):
    """How often each thing was said, and whether by more than one caller."""

    def __init__(self, said: Iterable[tuple[T, str]]) -> None:
        things, first = [], dict[T, str]()
        self._shared: set[T] = set()
        for thing, caller in said:
            things.append(thing)
            if first.setdefault(thing, caller) != caller:
                self._shared.add(thing)
        self.counts = Counter(things)

    def shared(self) -> set[T]:
        return set(self._shared)


@dataclass
class Takes:
    """What one parameter's slot takes."""

    by_schema: Sequence[Taker] = ()
    pattern: str = ""
    values: dict[str, tuple[str, Json]] = field(default_factory=dict)
    """By their words: a spelling, and the value."""
    as_typed: bool = False

    def __bool__(self) -> bool:
        return bool(self.by_schema or self.pattern or self.values)

    def accepts(self, said: SaidArgument) -> bool:
        if said.words in self.values:
            return True
        if self.pattern and re.fullmatch(self.pattern, said.spelled, re.IGNORECASE):
            return True
        return any(taker.accepts(said.spelled) for taker in self.by_schema)

    def listed(self) -> Json:
        """The values as a rule's list."""
        pairs = [self.values[words] for words in sorted(self.values)]
        if self.as_typed:
            return {"values": [spelled for spelled, _ in pairs], "as_typed": True}
        if all(spelled == value for spelled, value in pairs):
            return [spelled for spelled, _ in pairs]
        return [{"in": escape(spelled), "out": value} for spelled, value in pairs]


def learn_takes(
    seen: Sequence[tuple[SaidArgument, str]], shared: Collection[tuple[str, str]]
) -> Takes:
    """What a slot takes where its schema does not say. `seen` is each value, with its caller.

    `shared` holds the words that several callers gave for a parameter of each name, of any tool.
    """
    copies = [(said.spelled, who) for said, who in seen if said.spelled == said.value]
    ids = _id_patterns([(said.value, who) for said, who in seen if is_id(said.value)])
    takes = Takes(pattern="|".join(ids + _quantities([c for c in copies if not is_id(c[0])])))
    # An id is never listed: it is someone's, even if two callers know it.
    rest = [(said, who) for said, who in seen if not is_id(said.value) and not takes.accepts(said)]
    meanings: dict[str, Counter[str]] = defaultdict(Counter)
    by_text = {}
    for said, _ in rest:
        meanings[said.words][text := dumps(said.value)] += 1
        by_text[text] = said
    for words in {said.words for said, _ in rest if (said.parameter, said.words) in shared}:
        said = by_text[min(meanings[words], key=lambda text: (-meanings[words][text], text))]
        takes.values[words] = (
            said.value if isinstance(said.value, str) else said.spelled,
            said.value,
        )
    texts = [said for said, _ in seen if isinstance(said.value, str)]
    takes.as_typed = sum(said.value.startswith(said.spelled) for said in texts) >= 0.9 * len(seen)
    return takes


def is_id(value: Json) -> bool:
    if not isinstance(value, str) or not value.isascii():
        return False
    digits = sum(map(str.isdigit, value))
    if " " in value:  # a telephone's number, a card's or an account's
        return digits >= 7 and not any(map(str.islower, value))
    return "@" in value or digits >= 3 or (digits > 0 and value[0].isalpha())


def _quantities(texts: Sequence[tuple[str, str]]) -> list[str]:
    """A regex for each wording that several callers used with different numbers: `in 3 hours`."""
    by_wording = defaultdict(list)
    for text, caller in texts:
        wording = tuple(re.split("[0-9]+", text.lower()))
        if len(wording) > 1 and any(wording) and text == to_plain(text) and text.isprintable():
            by_wording[wording].append((text.lower(), caller))
    return [
        f"(?i:{'[0-9]{1,4}'.join(map(_literal, wording))})"
        for wording, seen in sorted(by_wording.items())
        if all(len(set(column)) >= MIN_CALLERS for column in zip(*seen, strict=True))
    ]


def _literal(text: str) -> str:
    return re.sub(r"[][\\^$.|?*+(){}]", r"\\\g<0>", text)


def _id_patterns(ids: Sequence[tuple[str, str]]) -> list[str]:
    """A regex for the shapes of id that several callers gave."""
    by_shape = defaultdict(list)
    for value, caller in ids:
        runs = _RUNS.findall(value)
        shape = tuple("0" if r.isdigit() else "a" if r.isalpha() else r for r in runs)
        by_shape[("@",) if re.fullmatch(_EMAIL, value) else shape].append((runs, caller))
    options = []
    for shape, seen in sorted(by_shape.items()):
        if len({caller for _, caller in seen}) >= MIN_CALLERS:
            columns = zip(*(runs for runs, _ in seen), strict=False)
            varied = len({tuple(runs) for runs, _ in seen}) > 1
            options.append(_EMAIL if shape == ("@",) else "".join(_run(c, varied) for c in columns))
    return options


def _run(seen: Sequence[str], varied: bool) -> str:
    letters = "".join(seen)
    if not letters.isalnum():
        return _literal(seen[0])
    if letters.isalpha() and varied and len(set(seen)) == 1:
        return seen[0]
    kinds = {"[0-9]": str.isdigit, "[A-Z]": str.isupper, "[a-z]": str.islower}
    kind = next((kind for kind, is_kind in kinds.items() if is_kind(letters)), "[A-Za-z]")
    least, most = min(map(len, seen)), max(map(len, seen))
    return f"{kind}{{{least}}}" if least == most else f"{kind}{{{least},{most}}}"
