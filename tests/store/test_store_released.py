"""Stores and exports that commit 33551c0 wrote open whole."""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from toolrail.offline.replay import Export
from toolrail.testing import ScriptedModel

pytestmark = pytest.mark.no_replay

MAKER = runpy.run_path(str(Path(__file__).parents[1] / "fixtures/store/released.py"))
ANN, SAMPLES, new_rail = MAKER["ANN"], MAKER["SAMPLES"], MAKER["new_rail"]


@pytest.fixture
def done():
    return []


@pytest.fixture
def prefix():
    return ""


@pytest.fixture
def rail(store_url, tmp_path, done, prefix):
    if store_url.startswith("sqlite"):
        with closing(sqlite3.connect(tmp_path / "runs.db")) as database:
            database.executescript((SAMPLES / f"{prefix}sqlite.sql").read_text())
    else:
        with psycopg.connect(store_url) as database:
            database.execute((SAMPLES / f"{prefix}postgresql.sql").read_text())
    with new_rail(store_url, done, ScriptedModel()) as rail:
        yield rail


@pytest.mark.parametrize("prefix", ["chats-"])
def test_a_chat_clients_runs_are_told_from_a_thread_of_a_like_name(rail):
    conversations = {run.text: run.conversation for run in rail.runs()}
    own = dict.fromkeys(["pay 1", "refund 1", "cancel 1"], MAKER["LIKE_A_CHAT"])
    assert conversations == own | dict.fromkeys(["pay 2", "pay 3", "cancel 4", "refund 5"])
    assert all(run.thread.startswith("chat-") for run in rail.runs())


def test_every_run_opens_with_its_secret_masked(rail):
    records = [rail.get(run.id) for run in reversed(rail.runs())]
    assert [(each.run.text, each.result.status) for each in records] == [
        ("has my zeppelin left? order 7, pin [secret]", "done"),
        ("and when does it come?", "done"),
        ("refund 9", "failed"),
        ("pay 5", "done"),
        ("cancel 7", "paused"),
    ]
    assert records[0].result.calls[0].result == "shipped"
    assert "hunter2" not in repr(records) + "".join(rail.export(r.run.id).text() for r in records)


def test_a_yes_runs_the_call_that_was_waiting(rail, done):
    assert rail.invoke("yes", thread="t", caller=ANN).answer == "Order 7 is cancelled."
    assert done == [("cancel", 7)]


def test_a_key_still_answers_for_its_run(rail, done):
    assert rail.invoke("pay 5", caller=ANN, idempotency_key="k1").answer == "Paid 5."
    assert done == []


def test_an_unknown_call_can_be_settled(rail):
    [run] = rail.runs(call_status="unknown")
    assert rail.settle(rail.get(run.id).result.calls[0].id, happened=True).status == "done"
    assert rail.runs(call_status="unknown") == []


def test_a_deleted_run_leaves_a_recall_that_does_not_name_it(rail):
    [later] = rail.runs(text="when does it come")
    assert "zeppelin" in repr(rail.get(later.id))
    assert rail.delete(until=later.started) == 1
    assert "zeppelin" not in repr(rail.get(later.id))
    assert rail.get(later.id).run.secrets == ()


async def test_an_export_opens_and_comes_to_the_same_end():
    exported = Export.read(SAMPLES / "export.json")
    assert exported.record.result.answer == "It left."
    compared = await exported.replay(new_rail("memory", [], ScriptedModel()).app)
    assert (compared.changed, compared.status, compared.answer) == ((), "done", "It left.")


async def test_its_runs_take_feedback_and_count_in_the_overview(rail):
    runs = await rail.aruns()
    await rail.afeedback(runs[0].id, False)
    assert [run.id for run in await rail.aruns(feedback="bad")] == [runs[0].id]

    overview = await rail.app.store.overview(0, tenant=runs[0].caller.tenant)
    assert (overview.total.runs, overview.total.bad) == (5, 1)
    assert overview.total.tokens == sum(run.tokens for run in runs)
    assert {each.text for each in overview.requests} == {r.text for r in runs if r.path == "smart"}
    for request in overview.requests:
        assert len(await rail.app.store.find(request.query)) == request.runs
