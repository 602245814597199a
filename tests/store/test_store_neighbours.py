"""What one caller or process does with a store takes nothing from another."""

import time

import pytest
import warm

from toolrail import Caller, Rail, Rule, tool
from toolrail.errors import Conflict
from toolrail.store import MemoryStore

ANN, BOB = Caller("ann"), Caller("bob")


def new_rail(store, paid, **options):
    @tool(reply="Paid {amount}.")
    def pay(amount: int) -> None:
        """Pay."""
        paid.append(amount)

    @tool(read_only=True, reply="Here.")
    def download(size: int) -> str:
        """Download."""
        return "x" * size

    @tool(confirm=True)
    def close() -> None:
        """Close the account."""

    rules = [Rule("pay", say="pay {amount}"), Rule("download", say="download {size}")]
    return Rail(
        [pay, download, close], [*rules, Rule("close", say="close")], store=store, **options
    )


@pytest.mark.no_replay
def test_one_huge_result_evicts_nothing():
    paid = []
    rail = new_rail("memory", paid)
    first = rail.invoke("pay 5", idempotency_key="k")
    huge = rail.invoke("download 70000000")
    assert rail.invoke("pay 5", idempotency_key="k").calls == first.calls
    assert [run.id for run in rail.runs()] == [huge.run_id, first.run_id]
    assert paid == [5]


@pytest.mark.parametrize(("bound", "size"), [({"max_runs": 20}, 1), ({"max_bytes": 10**5}, 20_000)])
def test_a_caller_who_fills_the_store_evicts_only_their_own(bound, size):
    rail = new_rail(MemoryStore(**bound), [])
    kept = rail.invoke("pay 1", caller=ANN)
    rail.invoke("close", thread="t", caller=ANN)
    for n in range(60):
        last = rail.invoke(f"download {size}", thread=f"t{n}", caller=BOB)
    assert rail.get(kept.run_id).result.calls[0].arguments == {"amount": 1}
    assert rail.invoke("yes", thread="t", caller=ANN).calls[0].status == "ok"
    assert rail.runs(caller=BOB)[0].id == last.run_id
    assert len(rail.runs(caller=BOB)) < 20


def test_a_key_never_pays_again_after_its_run_was_evicted():
    paid = []
    rail = new_rail(MemoryStore(max_runs=2, max_bytes=40_000), paid)
    for n in range(30):
        rail.invoke(f"pay {n}", idempotency_key=f"k{n}")
    assert len(rail.runs()) == 2
    again = rail.invoke("pay 26", idempotency_key="k26")
    assert (again.status, again.answer, again.calls[0].status) == ("done", "Paid 26.", "ok")
    with pytest.raises(Conflict, match="different input"):
        rail.invoke("pay 99", idempotency_key="k26")
    with pytest.raises(Conflict, match="may have taken effect"):
        rail.invoke("pay 0", idempotency_key="k0")
    assert paid == list(range(30))


def test_pauses_that_have_expired_are_evicted():
    store = MemoryStore(max_runs=2)
    waiting = new_rail(store, []).invoke("close")
    rail = new_rail(store, [], consent_ttl=0.01)
    for _ in range(5):
        rail.invoke("close")
    time.sleep(0.02)
    reads = [rail.invoke("download 1").run_id for _ in range(2)]
    assert {run.id for run in rail.runs()} == {waiting.run_id, *reads}


@pytest.mark.no_replay
def test_changing_what_was_given_or_got_does_not_change_the_record(any_store):
    kept = {"items": [1]}

    @tool(read_only=True)
    def basket(tags: list[str]) -> dict:
        """Show the basket."""
        return kept

    with Rail([basket], store=any_store) as rail:
        caller, arguments = Caller("ann", attributes={"groups": ["a"]}), {"tags": ["new"]}
        result = rail.call("basket", arguments, caller=caller, thread="t")
        record, [run] = rail.get(result.run_id), rail.runs()
        before = repr([record, record.run.caller.attributes])
        for made in (result.calls[0], record.state.calls[0]):
            made.result["items"].append(2)
            made.arguments["tags"].append("changed")
        for each in (caller, run.caller, record.run.caller):
            each.attributes["groups"].append("b")
        kept["items"].append(3)
        arguments["tags"].append("changed")
        run.call.arguments.clear()
        record.steps[0].update.clear()
        record = rail.get(result.run_id)
        assert repr([record, record.run.caller.attributes]) == before


FORK_AND_CLOSE = """
import os, sys
from toolrail import Rail, Rule, tool

@tool
def pay(amount: int) -> None:
    "Pay."

rail = Rail([pay], [Rule("pay", say="pay {amount}")], store=sys.argv[1])
rail.invoke("pay 100")
rail.runs()
(started, say_started), (closed, say_closed) = os.pipe(), os.pipe()
if not os.fork():
    rail.invoke("pay 0")
    os.write(say_started, b".")
    os.read(closed, 1)
    for n in range(1, 6):
        rail.invoke(f"pay {n}")
    os._exit(0)
os.close(say_started)
os.read(started, 1)
rail.invoke("pay 101")
rail.close()
os.write(say_closed, b".")
sys.exit(os.wait()[1])
"""


def test_a_worker_keeps_its_runs_when_the_parent_that_forked_it_closes(store_url):
    ran = warm.run("-c", FORK_AND_CLOSE, store_url)
    assert ran.returncode == 0, ran.stderr
    with Rail(store=store_url) as rail:
        assert {run.text for run in rail.runs()} == {f"pay {n}" for n in (*range(6), 100, 101)}
