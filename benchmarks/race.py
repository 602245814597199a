"""Timing contenders in interleaved rounds, with every result checked."""

import asyncio
import gc
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median, quantiles

from .report import QUICK
from .stub_model import teach, usage
from .workload import Ask, Job, received


class WrongResult(Exception):
    """A contender did not do the work that it was timed on."""


@dataclass
class Laps:
    """One contender's mean per request in each round, in ms, and what the server counted."""

    wall: list[float] = field(default_factory=list)
    cpu: list[float] = field(default_factory=list)
    used: Counter[str] = field(default_factory=Counter)
    requests: int = 0

    def per_request(self, counter: str) -> float:
        return self.used[counter] / self.requests


def spread(values: Sequence[float], unit: str = "") -> str:
    """The median and, in brackets, the quartiles."""
    middle = median(values)
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    low, _, high = quantiles(values, method="inclusive")
    return f"{middle:,.{digits}f}{unit} ({low:,.{digits}f}–{high:,.{digits}f})"


def ratios(above: Sequence[float], below: Sequence[float]) -> list[float]:
    """Round by round, so that a slow spell of the machine falls on both sides."""
    return [a / b for a, b in zip(above, below, strict=True)]


def settle_heap() -> None:
    """Contenders share this process. None should pay for the collector's scans of the others."""
    gc.collect()
    gc.freeze()


async def drive(ask: Ask, jobs: Sequence[Job], clients: int) -> list[str]:
    """The answers, from clients that each send their next request when they have an answer."""
    waiting, answers = iter(enumerate(jobs)), [""] * len(jobs)

    async def client() -> None:
        for number, job in waiting:
            answers[number] = await ask(job.text)

    await asyncio.gather(*(client() for _ in range(clients)))
    return answers


def check(name: str, jobs: Sequence[Job], answers: Sequence[str]) -> None:
    """Raises unless the tools received just these jobs' calls since the last check."""
    calls = Counter(received)
    received.clear()
    for job, answer in zip(jobs, answers, strict=True):
        if job.quoted not in answer:
            raise WrongResult(f"{name} answered {job.text!r} with {answer!r}.")
    wanted = Counter(call for job in jobs for call in job.calls)
    if calls != wanted:
        raise WrongResult(f"{name} also called {calls - wanted}, and left out {wanted - calls}.")


async def race(
    url: str,
    contenders: Mapping[str, Ask],
    job: Callable[[int], Job],
    *,
    rounds: int,
    batch: int,
    clients: int = 1,
    flush: Callable[[], object] = lambda: None,
) -> dict[str, Laps]:
    """After a round of warming up. `flush` is timed: nobody leaves work for the next in line."""
    laps = {name: Laps() for name in contenders}
    names = list(contenders)
    received.clear()
    usage(url)
    for number in range(1 + (min(rounds, 3) if QUICK else rounds)):
        jobs = [job(number * batch + each) for each in range(batch)]
        teach(url, {each.text: each.script for each in jobs})
        first = number % len(names)
        for name in names[first:] + names[:first]:
            wall, cpu = time.perf_counter(), time.process_time()
            answers = await drive(contenders[name], jobs, clients)
            flush()
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            check(name, jobs, answers)
            used = usage(url)
            if number:
                laps[name].wall.append(wall * 1000 / batch)
                laps[name].cpu.append(cpu * 1000 / batch)
                laps[name].used += used
                laps[name].requests += batch
        if not number:
            settle_heap()
    return laps
