"""A verdict on a run, from Python and over HTTP."""

import pytest
from prometheus_client import CollectorRegistry
from serving import client_of, serving

from toolrail import Caller, Rail, Rule, tool
from toolrail.errors import Conflict, InputError, NotFound
from toolrail.offline.learn import read_runs
from toolrail.testing import ScriptedModel

ANN, BOB = Caller("ann", "acme"), Caller("bob", "acme")


@tool(confirm=True, secret=["pin"], reply="Paid.")
def pay(pin: str) -> None:
    """Pay the bill."""


@pytest.fixture
def rail(any_store):
    rules = [Rule("pay", say="pay with {pin}", open=["pin"]), Rule(say="hi", reply="Hello.")]
    with Rail([pay], rules, store=any_store) as made:
        yield made


def test_each_usual_scale_means_what_it_seems_to(rail):
    id = rail.invoke("hi").run_id
    for rating, scores in {"good": (1, True, 0.5, 0.8), "bad": (-1, 0, False, 0.2)}.items():
        for score in scores:
            rail.feedback(id, score)
            assert [run.feedback.score for run in rail.runs(feedback=rating)] == [score]
    assert rail.runs(feedback="good") == []
    for score in (5, -2, float("nan"), "good", None):
        with pytest.raises(InputError, match="from -1 to 1"):
            rail.feedback(id, score)


def test_a_verdict_leaves_a_question_open_and_hides_secrets(rail):
    paused = rail.invoke("pay with zx81q", thread="t", caller=ANN)
    rail.feedback(paused.run_id, -1, "why show zx81q?", caller=ANN)
    assert rail.invoke("yes", thread="t", caller=ANN).answer == "Paid."

    [run] = rail.runs(feedback="bad")
    assert (run.feedback.comment, run.feedback.by) == ("why show [secret]?", "ann")
    assert rail.replay(run.id).same


def test_only_someone_who_may_see_the_run_gives_one(rail):
    id = rail.invoke("hi", caller=ANN).run_id
    for stranger in (BOB, Caller("ann", "other", scopes=["operator"])):
        with pytest.raises(NotFound):
            rail.feedback(id, 1, caller=stranger)
    assert rail.get(id).run.feedback is None


def test_staff_replace_their_own_verdicts_and_not_the_users(rail):
    id, staff = rail.invoke("hi", caller=ANN).run_id, Caller("bob", "acme", scopes=["operator"])
    for score, caller in ((1, staff), (0.8, staff), (-1, ANN)):
        rail.feedback(id, score, caller=caller)
    with pytest.raises(Conflict, match="The user has rated"):
        rail.feedback(id, 1, caller=staff)
    assert rail.get(id).run.feedback.score == -1


def test_over_http(rail):
    id, others = rail.invoke("hi").run_id, rail.invoke("hi", caller=BOB).run_id
    with serving(rail) as url, client_of(url) as client:
        given = client.post(f"/v1/runs/{id}/feedback", json={"score": -1, "comment": "rude"})
        assert (given.json()["rating"], given.json()["comment"]) == ("bad", "rude")
        [listed] = client.get("/v1/runs", params={"feedback": "bad"}).json()["runs"]
        assert (listed["run_id"], listed["feedback"]["score"]) == (id, -1)
        assert client.post(f"/v1/runs/{id}/feedback", json={"score": 5}).is_client_error
        assert client.post(f"/v1/runs/{others}/feedback", json={"score": True}).status_code == 404


def test_a_verdict_that_is_sent_twice_counts_once():
    registry = CollectorRegistry()
    rail = Rail(rules=[Rule(say="hi", reply="Hello.")], registry=registry)
    id = rail.invoke("hi").run_id
    for score in (-1, -1, 1):
        rail.feedback(id, score)
    for rating in ("bad", "good"):
        labels = {"path": "fast", "rating": rating}
        assert registry.get_sample_value("toolrail_feedback_total", labels) == 1


async def test_learning_skips_a_run_with_a_bad_verdict():
    rail = Rail(model=ScriptedModel("One.", "Two.", "Three."))
    await rail.afeedback((await rail.ainvoke("liked")).run_id, True)
    await rail.afeedback((await rail.ainvoke("disliked")).run_id, False)
    await rail.ainvoke("unrated")
    assert [example.text for example in await read_runs(rail.app.store)] == ["unrated", "liked"]
