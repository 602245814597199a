"""Ids that follow from a run and a place in it, so a resume or a replay makes the same ones."""

from .values import digest


def mint_call_id(seed: str, round: int, place: str) -> str:
    return f"call_{digest(seed, round, place, size=24)}"


def mint_proposal_id(seed: str, round: int, index: int) -> str:
    """Nine characters, which every provider takes."""
    return digest(seed, "proposal", round, index, size=24)[:9]


def question_id(run_id: str, step: int) -> str:
    return f"{run_id}-{step}"


def run_of_question(id: str) -> str:
    return id.rpartition("-")[0]


def handoff_thread(run_id: str) -> str:
    """The thread that is made for the handoff of a run that has none."""
    return f"handoff-{run_id}"


def run_of_handoff(thread: str) -> str:
    """Empty for any other name."""
    prefix, _, run_id = thread.partition("-")
    return run_id if prefix == "handoff" else ""
