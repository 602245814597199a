import pytest
from model_server import Http, ModelServer

from toolrail import Rail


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
