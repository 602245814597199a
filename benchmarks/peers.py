"""toolrail against `create_agent`, Pydantic AI and the OpenAI Agents SDK, in one run.

`python -m benchmarks.peers round_trip fast_path` runs only those comparisons.
"""

import argparse
import asyncio
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median
from typing import Any

from langchain_openai import ChatOpenAI

from .charts import bars
from .contenders import Discard, Setup, four_nodes, otlp, seven_nodes, toolrail, tracing
from .peer_agents import PEERS, chat_openai, langchain, pydantic
from .race import Laps, WrongResult, race, ratios, spread
from .report import Table
from .stub_model import stub_model
from .workload import Ask, Job, dependent, functions, independent, lookup, ruled

OURS = "toolrail"
_EXPORTING = "toolrail, exporting over OTLP"
_GIVEN_MODEL = "toolrail, given a `ChatOpenAI`"
_THROUGH_SDK = "toolrail, given a `ChatOpenAI` with its own HTTP client"
_FOUR, _SEVEN = "bare graph, four nodes", "bare graph, seven nodes and two posts"
_METHOD = """\
All contenders run in one process, on the same async tools and the same OpenAI-compatible \
server. That server is another process on loopback, which plays a model that is always right \
and, unless stated, answers at once. Contenders take turns in each round, in rotating order, \
and every round has new requests. Every answer must quote the tool's result, and the tools must \
have received exactly the expected calls. A time is the median of the rounds' means. A ratio is \
the median of the rounds' ratios, with its quartiles, against whichever peer did best on that \
row.

| | set-up |
| --- | --- |
| toolrail | Always with telemetry on: the OpenTelemetry SDK with a batch processor, flushed \
inside the timed stretch, and Prometheus metrics. The exporter discards, but for the rows that \
export over OTLP/HTTP to loopback. Runs are recorded in memory. The model is given by name or as a \
plain `ChatOpenAI`, which both use toolrail's own HTTP client; a `ChatOpenAI` that brings its own \
uses the same client as the peers |
| the peers | Their documented agent loops over Chat Completions, with tracing off and nothing \
stored. They get the `openai` package's aiohttp client, and in the first comparison also its \
default |
| with tracing | All send spans to the same provider. Pydantic AI uses its own instrumentation. \
The other two get the cheapest bridge there can be, with no attributes |
| with SQLite | Each request is a new conversation, in WAL mode. `create_agent` has \
`AsyncSqliteSaver` at `durability="exit"`, its fastest. Pydantic AI has no SQLite store, and \
gets one bare insert. These sync to disk as toolrail does; the Agents SDK's `SQLiteSession` \
keeps its default, which syncs more |
| they search | `ToolSearchMiddleware`, and Pydantic AI's `defer_loading`, which cost a third \
model call. The Agents SDK's search runs on OpenAI's servers, and is left out |
| the floor | Bare LangGraph graphs (`Command(goto=)`, `ainvoke`) with as many node visits as \
the request, the tool's call and, for a round trip, two raw posts |

**What a scripted model cannot show.** It writes a sound plan and the right arguments every \
time, so this says nothing about how often a real model does; `real_model` measures that. \
Its delay does not grow with the prompt or the output, and a plan is \
more output than one call. A token is four bytes of the request's JSON, with no prompt cache. \
It takes 1,000 tools, where OpenAI takes 128. And a real call takes hundreds of milliseconds: \
beside that, a millisecond saved matters for CPU cost, and only a call saved matters for \
latency."""


@dataclass
class Bench:
    """The server and the telemetry that the comparisons share, and their results so far."""

    url: str
    stack: AsyncExitStack
    exporter: Discard = field(default_factory=Discard)
    summary: list[list[str]] = field(default_factory=list)
    details: list[list[str]] = field(default_factory=list)
    panels: dict[str, dict[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.discarding, self.exporting = tracing(self.exporter), tracing(otlp(self.url))
        self.stack.callback(self.discarding.shutdown)
        self.stack.callback(self.exporting.shutdown)

    def setup(self, tools: int = 8, typed: bool = False, **options: Any) -> Setup:
        return Setup(self.url, functions(tools, typed), self.stack, **options)

    async def ours(self, setup: Setup, **options: Any) -> Ask:
        return await toolrail(replace(setup, provider=setup.provider or self.discarding), **options)

    async def everyone(self, setup: Setup) -> dict[str, Ask]:
        peers = {name: await build(setup) for name, build in PEERS.items()}
        return {OURS: await self.ours(setup), **peers}

    async def race(
        self, work: str, contenders: dict[str, Ask], job: Callable[[int], Job], **sizes: int
    ) -> dict[str, Laps]:
        def flush() -> None:
            self.discarding.force_flush()
            self.exporting.force_flush()

        spans = self.exporter.spans
        laps = await race(self.url, contenders, job, flush=flush, **sizes)
        if self.exporter.spans - spans < laps[OURS].requests:
            raise WrongResult("Telemetry was not on.")
        if _EXPORTING in laps and not laps[_EXPORTING].used["trace_bytes"]:
            raise WrongResult("No span arrived over OTLP.")
        for number, (name, each) in enumerate(laps.items()):
            counted = (f"{each.per_request(what):,.0f}" for what in ("calls", "prompt_tokens"))
            title = "" if number else f"{work}: {len(each.wall)} rounds of {sizes['batch']}"
            self.details.append([title, name, spread(each.wall), spread(each.cpu), *counted])
        # The chart has each framework once, and each peer at its best.
        self.panels[work] = {OURS: median(laps[OURS].wall)} | {
            peer: min(median(each.wall) for name, each in laps.items() if name.startswith(peer))
            for peer in PEERS
        }
        return laps

    def faster(self, work: str, laps: dict[str, Laps], ours: str = OURS) -> None:
        peer = _best(laps, lambda each: median(each.wall))
        gain = ratios(laps[peer].wall, laps[ours].wall)
        times = _ms(laps[ours].wall), peer, _ms(laps[peer].wall)
        self.summary.append([work, *times, spread(gain, "x as fast")])

    def share(self, work: str, ours: list[float], other: str, theirs: list[float]) -> None:
        share = ratios(ours, theirs)
        times = _ms(ours), other, _ms(theirs)
        self.summary.append([work, *times, spread(share, "x its time")])

    def counted(self, work: str, laps: dict[str, Laps], what: str) -> None:
        peer = _best(laps, lambda each: each.per_request(what))
        ours, theirs = laps[OURS].per_request(what), laps[peer].per_request(what)
        share = f"{ours / theirs:.3f}x as many"
        self.summary.append([work, f"{ours:,.0f}", peer, f"{theirs:,.0f}", share])


def _ms(times: list[float]) -> str:
    return f"{median(times):,.2f} ms"


def _best(laps: dict[str, Laps], cost: Callable[[Laps], float]) -> str:
    peers = [name for name in laps if name.startswith(tuple(PEERS))]
    return min(peers, key=lambda name: cost(laps[name]))


async def round_trip(bench: Bench) -> None:
    setup = bench.setup()
    contenders = await bench.everyone(setup)
    contenders[_EXPORTING] = await bench.ours(replace(setup, provider=bench.exporting))
    plain = ChatOpenAI(model=setup.model, base_url=setup.url, api_key="none")
    contenders[_GIVEN_MODEL] = await bench.ours(setup, model=plain)
    contenders[_THROUGH_SDK] = await bench.ours(setup, model=await chat_openai(setup))
    for name, build in PEERS.items():
        contenders[f"{name}, on httpx"] = await build(setup, aiohttp=False)
    contenders[_SEVEN] = await seven_nodes(setup)
    laps = await bench.race("one call, 8 tools", contenders, lookup, rounds=20, batch=30)
    bench.faster("One call, 8 tools; our telemetry on, theirs off", laps)
    bench.counted("Its prompt tokens", laps, "prompt_tokens")
    bench.faster("One call, exporting over OTLP", laps, _EXPORTING)
    bench.faster("One call, with our model given as a `ChatOpenAI`", laps, _GIVEN_MODEL)
    bench.faster("The same, when that has its own HTTP client", laps, _THROUGH_SDK)
    bench.share("One call, against the floor", laps[OURS].wall, _SEVEN, laps[_SEVEN].wall)


async def typed_results(bench: Bench) -> None:
    contenders = await bench.everyone(bench.setup(typed=True))
    laps = await bench.race("one call, typed results", contenders, lookup, rounds=5, batch=20)
    bench.faster("One call, with typed results, so that a plan is offered", laps)
    bench.counted("Its prompt tokens", laps, "prompt_tokens")


async def fast_path(bench: Bench) -> None:
    setup = bench.setup()
    contenders = await bench.everyone(setup)
    contenders[_EXPORTING] = await bench.ours(replace(setup, provider=bench.exporting))
    contenders[_FOUR] = four_nodes()
    laps = await bench.race("one call that a rule knows", contenders, ruled, rounds=18, batch=40)
    bench.faster("A fast-path request, against their round trip", laps)
    bench.faster("The same, exporting over OTLP", laps, _EXPORTING)
    bench.share("Fast path, against the floor", laps[OURS].wall, _FOUR, laps[_FOUR].wall)


async def persistence(bench: Bench) -> None:
    folder = Path(bench.stack.enter_context(tempfile.TemporaryDirectory()))
    contenders = await bench.everyone(bench.setup(provider=bench.discarding, folder=folder))
    laps = await bench.race("one call, tracing and SQLite", contenders, lookup, rounds=12, batch=30)
    bench.faster("One call, 8 tools; all with tracing and SQLite", laps)


async def many_tools(bench: Bench) -> None:
    for tools, rounds, batch in ((100, 7, 10), (1000, 3, 3)):
        setup = bench.setup(tools)
        contenders = await bench.everyone(setup)
        plain = list(contenders)
        for name, build in PEERS.items():
            if build in (langchain, pydantic):
                contenders[f"{name}, with its tool search"] = await build(setup, search=True)
        work = f"call, {tools:,} tools"
        laps = await bench.race(f"one {work}", contenders, lookup, rounds=rounds, batch=batch)
        sending_all = {name: laps[name] for name in plain}
        searching = {name: laps[name] for name in laps if name == OURS or name not in plain}
        for title, some in ((f"One {work}", sending_all), ("The same, they search", searching)):
            bench.faster(title, some)
            bench.counted("Its prompt tokens", some, "prompt_tokens")


async def slow_model(bench: Bench) -> None:
    for typed, results in ((True, "typed results"), (False, "plain `dict` results")):
        contenders = await bench.everyone(bench.setup(typed=typed, model="stub-500ms"))
        work = f"dependent calls, {results}"
        laps = await bench.race(f"four {work}", contenders, dependent, rounds=2, batch=1)
        bench.faster(f"Four {work}, model at 500 ms", laps)
        bench.counted("Its model calls", laps, "calls")
        bench.counted("Its prompt tokens", laps, "prompt_tokens")
    laps = await bench.race("four parallel calls", contenders, independent, rounds=3, batch=1)
    bench.faster("Four parallel calls, model at 500 ms", laps)


async def concurrency(bench: Bench) -> None:
    contenders = await bench.everyone(bench.setup())
    work = "one call, 100 clients"
    laps = await bench.race(work, contenders, lookup, rounds=5, batch=200, clients=100)
    peer = _best(laps, lambda each: median(each.cpu))
    bench.share("CPU per request, 100 at once", laps[OURS].cpu, peer, laps[peer].cpu)


COMPARISONS = {
    each.__name__: each
    for each in (
        round_trip,
        typed_results,
        fast_path,
        persistence,
        many_tools,
        slow_model,
        concurrency,
    )
}


async def compare(names: Sequence[str]) -> list[Table]:
    async with AsyncExitStack() as stack:
        bench = Bench(stack.enter_context(stub_model()), stack)
        for name in names:
            await COMPARISONS[name](bench)
    return [
        Table(
            "Against the best peer",
            _METHOD,
            ["work", "toolrail", "against", "theirs", "ratio"],
            bench.summary,
            bars(bench.panels),
        ),
        Table(
            "Every contender",
            "Per request: the median of the rounds, with its quartiles. CPU time is that of the "
            "contenders' process, with all its threads. With 100 clients, the time is a round's "
            "divided by its requests. The server counts the calls and the tokens.",
            ["work", "contender", "time, ms", "CPU, ms", "model calls", "prompt tokens"],
            bench.details,
        ),
    ]


def measure(data: Path | None) -> list[Table]:
    return asyncio.run(compare(list(COMPARISONS)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(COMPARISONS)}")
    print(*asyncio.run(compare(parser.parse_args().names or list(COMPARISONS))), sep="\n")
