import os
import sys

import pytest
from databases import new_url, postgres, postgres_url, sqlite_url, store_url  # noqa: F401
from desk import Desk
from model_server import ModelServer
from replaying import every_run_replays  # noqa: F401

# Many container images set this. Each process that a test starts would then compile every library
# again, which takes seconds.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.fixture(autouse=True)
def _no_outside_services(monkeypatch):
    """No test may reach a developer's paid model, collector or database through their shell."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "OTEL_", "LANGSMITH_", "LANGCHAIN_")) or name in (
            "TOOLRAIL_MODEL",
            "TOOLRAIL_STORE",
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def desk():
    return Desk()


@pytest.fixture
def server():
    """A model server whose script must be used up."""
    with ModelServer() as server:
        yield server
        assert not server.replies, "the model was asked less often than scripted"


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def any_store(request, tmp_path):
    return new_url(request.param, tmp_path)
