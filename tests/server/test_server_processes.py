"""`toolrail serve` and `toolrail worker`, as real processes."""

import asyncio
import json
import shutil
import socket
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, count, islice

import httpx
import pytest
from databases import postgres_url  # noqa: F401
from served_shop import run
from serving import Process, client_of, eventually, serve_process

from toolrail import Rail

TOOLS = '''
import asyncio, os
from pathlib import Path
from toolrail import tool

@tool(reply="Sent {parcel}.")
async def send(parcel: int):
    """Send a parcel. It hangs while the file `hold` exists."""
    with open("sent", "a") as file:
        file.write(f"{parcel} {os.getpid()}\\n")
    await asyncio.sleep(0.05)
    while Path("hold").exists():
        await asyncio.sleep(0.02)
'''
APP = """
tools: [{python: parcels.py}]
lease_ttl: 4
rules:
  - {tool: send, say: ["dispatch {parcel}"]}
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "parcels.py").write_text(TOOLS)
    (tmp_path / "toolrail.yaml").write_text(APP)
    (tmp_path / "sent").touch()
    return tmp_path


def sent(app):
    """Each parcel, with the process that sent it."""
    return [tuple(map(int, line.split())) for line in (app / "sent").read_text().splitlines()]


def test_serve_reloads_rules_drains_on_sigterm_and_logs_only_json(app):
    env = {"TOOLRAIL_API_KEYS": json.dumps([{"key": "hush-hush", "id": "ann"}])}
    with serve_process(app, env=env, cold=True) as server, ThreadPoolExecutor() as pool:
        client = client_of(server.url, "hush-hush")
        (app / "toolrail.yaml").write_text(APP.replace("dispatch", "forward"))
        server.wait_for("rules_loaded")
        client.get("/v1/runs?text=private")
        client.post("/v1/runs", json={"input": ["private"]})
        with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
            connection.sendall(b"private\r\n\r\n")

        (app / "hold").touch()
        waiting = pool.submit(run, client, "forward 1")
        later = run(client, "forward 2", background=True)
        eventually(lambda: len(sent(app)) == 2)
        server.popen.terminate()
        server.wait_for("draining")
        (app / "hold").unlink()
        assert waiting.result()["answer"] == "Sent 1."
        assert server.popen.wait(30) == 0

    assert {
        line["status"] for line in server.events("run") if line["run_id"] == later["run_id"]
    } == {"done"}
    assert all(json.loads(line)["event"] for line in server.log.splitlines())
    assert not any(word in server.log for word in ("private", "forward", "hush-hush"))


def test_a_taken_port_and_a_worker_without_temporal_are_plain_errors(app):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        Process(app, "serve", "--port", taken.getsockname()[1]) as server,
        Process(app, "worker") as worker,
    ):
        assert (server.popen.wait(60), worker.popen.wait(60)) == (2, 2)
    assert "Cannot listen" in server.log and "TOOLRAIL_TEMPORAL" in worker.log


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def temporal_server():
    if shutil.which("temporal") is None:
        pytest.skip("`temporal` is not on PATH (conda-forge has it, as temporalio-cli)")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["temporal", "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            health = ["temporal", "operator", "cluster", "health", f"--address=127.0.0.1:{port}"]
            eventually(lambda: listens(port), 60)  # which is far cheaper to ask
            eventually(lambda: subprocess.run(health, capture_output=True).returncode == 0, 60)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


async def history_of(address, run_id):
    """All that Temporal was told about a run."""
    from temporalio.client import Client

    history = await (await Client.connect(address)).get_workflow_handle(run_id).fetch_history()
    return b"".join(event.SerializeToString() for event in history.events)


def test_every_accepted_run_ends_though_a_replica_and_a_worker_are_killed(app, postgres_url):  # noqa: F811
    with ExitStack() as stack:
        address = stack.enter_context(temporal_server())
        env = {"TOOLRAIL_STORE": postgres_url, "TOOLRAIL_TEMPORAL": address}
        replicas = [stack.enter_context(serve_process(app, env=env)) for _ in range(2)]
        workers = [
            stack.enter_context(Process(app, "worker", "--port=0", env=env)) for _ in range(2)
        ]
        clients = [client_of(replica.url) for replica in replicas]
        ports = [worker.wait_for("working")["metrics_port"] for worker in workers]
        accepted, parcels = {}, count()

        def submit(parcel):
            """As a careful client does: with a key, and again elsewhere if there is no answer."""
            body = {"input": f"dispatch {parcel}", "background": True}
            for client in (clients[parcel % 2], clients[1]):
                with suppress(httpx.TransportError):
                    response = client.post(
                        "/v1/runs", json=body, headers={"Idempotency-Key": str(parcel)}
                    )
                    assert response.status_code == 202, response.text
                    accepted[parcel] = response.json()["run_id"]
                    return

        def load(size):
            return pool.map(submit, islice(parcels, size))

        pool = stack.enter_context(ThreadPoolExecutor(4))
        list(load(10))
        (app / "hold").touch()  # so that the worker dies inside side effects
        before, loading = len(sent(app)), load(40)
        eventually(lambda: workers[0].popen.pid in [pid for _, pid in sent(app)[before:]])
        replicas[0].kill()
        workers[0].kill()
        (app / "hold").unlink()
        list(chain(loading, load(10)))

        records = stack.enter_context(Rail(store=postgres_url))
        eventually(lambda: not records.runs(status="running"), 90)
        results = {parcel: records.get(run_id).result for parcel, run_id in accepted.items()}
        times = Counter(parcel for parcel, _ in sent(app))
        assert len(results) == len(records.runs(200)) == 60
        assert max(times.values()) == 1
        assert {result.calls[0].status for result in results.values()} == {"ok", "unknown"}
        assert all(times[parcel] for parcel, result in results.items() if result.status == "done")
        assert {pid for _, pid in sent(app)} == {worker.popen.pid for worker in workers}

        history = asyncio.run(history_of(address, accepted[0]))
        assert accepted[0].encode() in history
        assert b"dispatch" not in history and b"Sent" not in history
        assert (
            "toolrail_runs_total" in client_of(f"http://127.0.0.1:{ports[1]}").get("/metrics").text
        )

        (app / "hold").touch()
        submit(60)
        eventually(lambda: 60 in dict(sent(app)))
        workers[1].popen.terminate()
        workers[1].wait_for("draining")
        (app / "hold").unlink()
        assert workers[1].popen.wait(30) == 0
        assert records.get(accepted[60]).run.status == "done"
        assert all(json.loads(line) for line in workers[1].log.splitlines())
