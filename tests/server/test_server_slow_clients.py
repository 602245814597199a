"""A request must arrive in time. Its answer may take as long as it needs."""

import json
import socket
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import uvicorn
from served_shop import KEYS, Shop
from serving import on_a_thread, serving

from toolrail.server import Settings, create_app
from toolrail.server.connections import protocol_with_deadline

HEALTH = b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n"


def post(key="ann-key", **body):
    text = json.dumps(body)
    return (
        f"POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(text)}\r\n\r\n{text}"
    ).encode()


def sent(url, data):
    connection = socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20)
    connection.sendall(data)
    return connection


def until_closed(connection):
    with connection, connection.makefile("rb") as file:
        return file.read()


def test_a_half_sent_request_is_closed():
    shop, whole = Shop(), post(input="send 1")
    halves = [b"", whole[:30], whole[:-3], post("wrong", input="x")[:-3], HEALTH + whole[:30]]
    with serving(shop.rail, keys=KEYS, receive_seconds=0.3) as url:
        answers = [until_closed(each) for each in [sent(url, half) for half in halves]]
        idle = sent(url, HEALTH)
        assert idle.recv(12) == b"HTTP/1.1 200"
        idle.sendall(b"\r\n")
        until_closed(idle)
    assert answers[:2] == [b"", b""]
    assert [answer[9:12] for answer in answers[3:]] == [b"401", b"200"]
    assert not shop.entered.is_set()


def test_a_request_that_drips_is_closed():
    with serving(Shop().rail, receive_seconds=0.3) as url, sent(url, HEALTH[:-2]) as connection:
        connection.settimeout(0.05)
        answer = None
        for _ in range(400):
            try:
                connection.sendall(b"More: headers\r\n")
                with suppress(TimeoutError):
                    answer = connection.recv(1)
                    break
            except ConnectionError:
                answer = b""
                break
        assert answer == b""


@pytest.mark.parametrize("stream", [False, True])
def test_a_slow_run_is_answered(stream):
    shop = Shop()
    with serving(shop.rail, keys=KEYS, receive_seconds=0.3) as url:
        slow = sent(url, post(input="send 1", stream=stream) + HEALTH[:10])
        assert shop.entered.wait(20)
        until_closed(sent(url, b""))  # so the limit has passed
        shop.gate.set()
        assert b"Sent 1." in until_closed(slow)


def test_under_another_server_a_late_body_is_refused():
    api = create_app(Shop().rail, Settings(keys=KEYS, receive_seconds=0.2))
    server = uvicorn.Server(uvicorn.Config(api, port=0, log_config=None, ws="none"))
    with on_a_thread(server):
        port = server.servers[0].sockets[0].getsockname()[1]
        answer = until_closed(sent(f"//localhost:{port}", post(input="order 1")[:-3]))
    assert answer.startswith(b"HTTP/1.1 408")
    assert b"did not arrive within 0.2 seconds" in answer


def test_uvicorn_still_has_the_hooks_that_the_deadline_overrides():
    """It does not document them, and a renamed one would never be called."""
    protocol = protocol_with_deadline(1)
    hooks = {name for name in vars(protocol) if not name.startswith("_")}
    assert "on_response_complete" in hooks
    assert hooks <= vars(protocol.__base__).keys()
