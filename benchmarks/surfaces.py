"""One app folder, driven through Python, HTTP and the CLI with the same verbs.

A verb gives something whose text shows whether it worked, and is absent where a surface lacks it.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from base64 import b64encode
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from toolrail import Rail

from .race import WrongResult

_TOOLRAIL = Path(sys.executable).with_name("toolrail")


def _environment() -> dict[str, str]:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("TOOLRAIL_", "OTEL_"))}
    return kept | {"PYTHONPATH": str(Path(__file__).parents[1])}  # the apps' tools are in here


class Surface(ABC):
    @abstractmethod
    def run(self, text: str, thread: str | None = None) -> str: ...

    def talk(self, thread: str, *texts: str) -> str:
        return [self.run(text, thread) for text in texts][-1]


class Python(Surface):
    """The sync methods; or, given a loop, the async ones."""

    def __init__(
        self, rail: Rail, folder: Path, loop: asyncio.AbstractEventLoop | None = None
    ) -> None:
        self._rail, self._folder, self._loop = rail, folder, loop

    def _do(self, method: str, *arguments: Any, **options: Any) -> Any:
        if self._loop is None:
            return getattr(self._rail, method)(*arguments, **options)
        work = getattr(self._rail, f"a{method}")(*arguments, **options)
        return self._loop.run_until_complete(work)

    def run(self, text: str, thread: str | None = None) -> str:
        return self._do("invoke", text, thread).answer

    def stream(self, text: str) -> str | None:
        async def answer() -> str:
            return [event async for event in self._rail.astream(text)][-1].answer

        return self._loop and self._loop.run_until_complete(answer())

    def call(self, tool: str) -> object:
        return self._do("call", tool).calls[0].result

    def confirm(self, text: str) -> str:
        paused = self._do("invoke", text)
        return self._do("resume", paused.run_id, {paused.calls[-1].id: True}).answer

    def runs(self, thread: str | None = None) -> object:
        return self._do("runs", thread=thread)

    def show(self, id: str) -> str:
        return self._do("get", id).run.answer

    def replay(self, id: str) -> str:
        return "same" if self._do("replay", id).same else "differs"

    def fork(self, id: str, text: str) -> object:
        return self._do("fork", id, text=text, live_model=True, live_tools=True)

    def export(self, id: str) -> str:
        return self._do("export", id).run.answer

    def transcript(self, thread: str) -> str:
        return self._do("transcript", thread)[-2].text

    def attach(self, text: str, png: bytes) -> str:
        return self._do("invoke", text, attachments=[png]).answer

    def typed(self, text: str, schema: object) -> object:
        return self._do("invoke", text, output=schema).output[-1]

    def feedback(self, id: str) -> bool:
        self._do("feedback", id, 1)
        return True

    def evaluate(self, file: str) -> bool:
        if self._do("evaluate", self._folder / file).failed:
            raise WrongResult("A case failed.")
        return True


class Http(Surface):
    """`toolrail serve`, over one kept connection."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._log, self._stack = folder / "serve.log", stack
        with self._log.open("wb") as log:
            command = [_TOOLRAIL, "serve", "--port", "0"]
            self._server = stack.enter_context(
                subprocess.Popen(command, cwd=folder, env=_environment(), stdout=log, stderr=log)
            )
        stack.callback(self._server.kill)

    def connect(self) -> None:
        give_up = time.monotonic() + 120
        while not (
            ready := [x for x in self._log.read_text().split("\n")[:-1] if "listening" in x]
        ):
            if self._server.poll() is not None or time.monotonic() > give_up:
                raise WrongResult(f"The server did not start: {self._log.read_text()}")
            time.sleep(0.05)
        address = urlsplit(json.loads(ready[0])["url"]).netloc
        self._connection = self._stack.enter_context(closing(HTTPConnection(address, timeout=60)))

    def reconnect(self) -> None:
        """The server drops a connection that has been idle."""
        self._connection.close()
        self._connection.connect()

    def _send(self, path: str, body: object = None) -> bytes:
        method, sent = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        self._connection.request(method, f"/v1/{path}", sent, {"Content-Type": "application/json"})
        response = self._connection.getresponse()
        if response.status != 200:
            raise WrongResult(f"{path} gave {response.status}: {response.read()!r}")
        return response.read()

    def run(self, text: str, thread: str | None = None) -> str:
        return json.loads(self._send("runs", {"input": text, "thread": thread}))["answer"]

    def stream(self, text: str) -> bytes:
        return self._send("runs", {"input": text, "stream": True}).partition(b"event: result")[2]

    def call(self, tool: str) -> bytes:
        return self._send(f"tools/{tool}", {})

    def confirm(self, text: str) -> str:
        paused = json.loads(self._send("runs", {"input": text}))
        decision = {"approve": {paused["calls"][-1]["id"]: True}}
        return json.loads(self._send(f"runs/{paused['run_id']}/resume", decision))["answer"]

    def runs(self, thread: str | None = None) -> bytes:
        return self._send(f"runs?thread={thread}" if thread else "runs")

    def show(self, id: str) -> bytes:
        return self._send(f"runs/{id}")

    def transcript(self, thread: str) -> bytes:
        return self._send(f"threads/{thread}")

    def attach(self, text: str, png: bytes) -> bytes:
        address = f"data:image/png;base64,{b64encode(png).decode()}"
        return self._send("runs", {"input": text, "attachments": [address]})

    def typed(self, text: str, schema: object) -> object:
        return json.loads(self._send("runs", {"input": text, "output": schema}))["output"][-1]

    def feedback(self, id: str) -> bytes:
        return self._send(f"runs/{id}/feedback", {"score": 1})


class Cli(Surface):
    """A new process for each command."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _do(self, *words: str) -> str:
        command = [_TOOLRAIL, *words]
        done = subprocess.run(
            command, cwd=self._folder, env=_environment(), capture_output=True, text=True
        )
        if done.returncode:
            raise WrongResult(f"{words[0]} gave {done.returncode}: {done.stdout}{done.stderr}")
        return done.stdout

    def run(self, text: str, thread: str | None = None) -> str:
        options = ["--thread", thread] if thread else []
        return json.loads(self._do("run", text, "--json", *options))["answer"]

    def confirm(self, text: str) -> str:
        paused = json.loads(self._do("run", text, "--json"))
        return self._do("resume", paused["run_id"], "--approve", paused["calls"][-1]["id"])

    def runs(self, thread: str | None = None) -> str:
        return self._do("runs", "--json", *(["--thread", thread] if thread else []))

    def show(self, id: str) -> str:
        return self._do("show", id)

    def replay(self, id: str) -> str:
        return self._do("replay", id)

    def export(self, id: str) -> str:
        self._do("export", id)
        return (self._folder / f"{id}.json").read_text("utf-8")

    def evaluate(self, file: str) -> str:
        return self._do("eval", file)

    def check(self) -> str:
        return self._do("check", "--json")
