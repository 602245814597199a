"""The memory store's bounds."""

import subprocess
import sys
import tracemalloc

from stored_runs import ANN, call, ids, put

from toolrail.store import MemoryStore, Query


async def test_only_finished_runs_are_evicted():
    store = MemoryStore(max_runs=2)
    await put(store, "paused", status="paused")
    await put(store, "running", status="running")
    await put(store, "unknown", call(status="unknown", effect="e"), status="failed")
    for n in range(5):
        await put(store, f"done{n}")
    assert set(await ids(store)) == {"paused", "running", "unknown", "done3", "done4"}


async def test_a_thread_outlives_its_runs_until_it_is_deleted():
    store, key = MemoryStore(max_runs=1), ANN.key("thread", "t")
    await put(store, "a", thread="t")
    await put(store, "b", thread="other")
    assert await store.get("a") is None
    assert [turn.run_id for turn in await store.turns(key, 5)] == ["a"]
    await store.delete(Query(thread="t"))
    assert await store.turns(key, 5) == []
    assert await store.turns(ANN.key("thread", "other"), 5)


async def test_big_results_and_many_threads_stay_within_the_bytes():
    store = MemoryStore(max_bytes=2**20)
    tracemalloc.start()
    try:
        for n in range(100):
            result = [{"id": i, "name": f"item {i}"} for i in range(500)]
            await put(store, f"r{n}", call(result=result), thread=f"t{n}", text=f"{n}" * 20_000)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 2 * 2**20
    before = await ids(store)
    await put(store, "huge", call(result="x" * 2**21))
    await put(store, "huger", call(result="x" * 2**22))
    assert set(await ids(store)) == {*before, "huger"}


def test_it_imports_no_database_library():
    code = "import sys, toolrail.store as s; s.open_store('memory://'); print(*sys.modules)"
    assert b"sqlalchemy" not in subprocess.check_output([sys.executable, "-c", code])
