import pytest
from model_server import Http, ModelServer

from toolrail import Caller, Rail


@pytest.mark.parametrize(
    "refusal",
    [
        Http(429, {"error": {"message": "Request too large for this model on tokens per min"}}),
        Http(500, {"error": {"message": "the input exceeds the context length"}}),
        {"error": {"message": "Blocked by the content filter"}},
    ],
)
def test_requests_that_are_too_long_or_refused_do_not_open_the_breaker(refusal):
    with ModelServer(refusal, refusal, refusal, "Hi.") as server:
        rail = Rail([], model=server.model(), breaker_threshold=2)
        assert [rail.invoke("a long text").status for _ in range(3)] == ["failed"] * 3
        assert rail.invoke("hello").answer == "Hi."


def test_a_breaker_turns_others_away_only_once_several_callers_have_failed():
    def failure(name):
        return rail.invoke("hello", caller=Caller(name)).answer

    with ModelServer(always=Http(500)) as server:
        rail = Rail([], model=server.model(), breaker_threshold=2, model_retries=0)
        turned_away = ["circuit_open" in failure(name) for name in "aaabc"]
    assert turned_away == [False, False, True, False, True]
