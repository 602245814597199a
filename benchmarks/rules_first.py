"""What answering by rules first gains, by the share of requests that the rules catch."""

import asyncio
import random
import re
import sys
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, quantiles

from .contenders import Discard, Setup, toolrail, tracing
from .race import WrongResult, check, drive, settle_heap
from .report import QUICK, Table, main
from .stub_model import Script, stub_model, teach, usage
from .workload import Ask, Job, functions, lookup, received, ruled

LATENCY_MS, PLACES, BAD_RATE = 900, 80, 0.06
_REQUESTS = {0.0: 400, 0.25: 534, 0.5: 800, 0.75: 1600, 0.9: 4000, 1.0: 3000}
"""By the share that rules catch: enough that 400 reach the model."""


@dataclass(frozen=True)
class Load:
    requests: int
    mean_ms: float
    p95_ms: float
    tokens: float
    """Per request."""
    proposed: float
    """The share of requests for which the model gave an invalid argument."""
    reached: int
    """How many invalid arguments a tool received."""

    @property
    def rate(self) -> float:
        """While every client is busy, so that a short sample's end does not count against it."""
        return PLACES * 1000 / self.mean_ms


def _spoiled(job: Job, number: int) -> Job:
    """The model first gets the argument wrong, and corrects it when told."""
    order = job.calls[0][1]
    wrong = [{"order_id": order[-4:]}, {"order_id": int(order.replace("-", ""))}, {}][number % 3]
    return replace(job, script=Script([[("get_order", wrong)], *job.script.rounds]))


def traffic(requests: int, share: float) -> list[Job]:
    caught = round(requests * share)
    jobs = []
    for make, numbers in ((ruled, range(caught)), (lookup, range(caught, requests))):
        bad = numbers[: round(len(numbers) * BAD_RATE)]
        jobs += [_spoiled(make(n), n) if n in bad else make(n) for n in numbers]
    random.Random(0).shuffle(jobs)
    return jobs


async def load(url: str, ask: Ask, requests: int, share: float) -> Load:
    jobs, times = traffic(requests, share), []

    async def timed(text: str) -> str:
        started = time.perf_counter()
        answer = await ask(text)
        times.append((time.perf_counter() - started) * 1000)
        return answer

    teach(url, {job.text: job.script for job in jobs})
    usage(url)
    received.clear()
    answers = await drive(timed, jobs, PLACES)
    used = usage(url)
    reached = sum(not re.fullmatch(r"\d{8}-\d{4}", str(order)) for _, order in received)
    if reached:
        raise WrongResult(f"{reached} invalid arguments reached a tool.")
    check("The contender", jobs, answers)
    corrections = used["calls"] - 2 * (requests - round(requests * share))
    tokens = (used["prompt_tokens"] + used["completion_tokens"]) / requests
    slow = quantiles(times, n=20)[-1]
    return Load(requests, mean(times), slow, tokens, corrections / requests, reached)


async def _loads() -> tuple[Load, dict[float, Load]]:
    from .peer_agents import langchain

    async with AsyncExitStack() as stack:
        url = stack.enter_context(stub_model())
        setup = Setup(url, functions(8), stack, f"stub-{LATENCY_MS}ms-x{PLACES}")
        provider = tracing(Discard())
        stack.callback(provider.shutdown)
        theirs, ours = await langchain(setup), await toolrail(replace(setup, provider=provider))
        for ask in (theirs, ours):
            await load(url, ask, PLACES, 0)
        settle_heap()
        part = 10 if QUICK else 1
        baseline, loads = await load(url, theirs, _REQUESTS[0] // part, 0), {}
        for share, requests in _REQUESTS.items():
            print(f"rules_first: rules catch {share:.0%}", file=sys.stderr)
            loads[share] = await load(url, ours, requests // part, share)
        return baseline, loads


def measure(data: Path | None) -> list[Table]:
    from .charts import curves

    baseline, loads = asyncio.run(_loads())
    named = {"`create_agent`": baseline} | {f"{share:.0%}": each for share, each in loads.items()}
    panels = {
        "mean latency, ms": ([each.mean_ms for each in loads.values()], baseline.mean_ms),
        "tokens a request": ([each.tokens for each in loads.values()], baseline.tokens),
        "requests a second": ([each.rate for each in loads.values()], baseline.rate),
    }
    method = (
        "Single requests, each of which needs one of 8 tools. **The share that rules catch is an "
        "input, and it decides the result.** [Learning rules](#learning-rules) has the shares that "
        "public traffic reaches. Any framework gains as much if you put rules in front of it.\n\n"
        f"The model is simulated: {LATENCY_MS} ms a call, and {PLACES} calls at once. On "
        f"{BAD_RATE:.0%} of requests it gives an invalid argument, and corrects it when told. "
        f"{PLACES} clients each send their next request when they have an answer, to one process, "
        "with toolrail's telemetry on. Every answer and every call is checked. Requests a second "
        "are the clients divided by the mean latency. Near 100% the limit is the process's CPU."
    )
    header = [
        *("rules catch", "requests", "mean, ms", "p95, ms", "tokens a request"),
        *("invalid, proposed", "invalid, reached a tool", "requests a second"),
    ]
    rows = [
        [
            *(name, f"{e.requests:,}", f"{e.mean_ms:,.0f}", f"{e.p95_ms:,.0f}"),
            *(f"{e.tokens:,.0f}", f"{e.proposed:.2%}", e.reached, f"{e.rate:,.0f}"),
        ]
        for name, e in named.items()
    ]
    title = "By the share that rules catch"
    return [Table(title, method, header, rows, curves(list(loads), panels))]


if __name__ == "__main__":
    main(measure)
