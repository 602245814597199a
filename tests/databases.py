"""Real databases for tests and benchmarks.

Import the fixtures that a test module needs; none depends on another:

    from databases import store_url  # noqa: F401
"""

import atexit
import functools
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

NO_POSTGRES = "PostgreSQL is not installed (on Debian: apt-get install postgresql)"


def postgres_binaries():
    """The folder that holds `initdb` and `pg_ctl`, or None."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = debian[-1] if debian else shutil.which("initdb")
    return Path(initdb).resolve().parent if initdb else None


class Postgres:
    """A private server on loopback, for the length of a `with` block."""

    def __init__(self):
        self._binaries = postgres_binaries()
        if self._binaries is None:
            pytest.skip(NO_POSTGRES)
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = itertools.count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="toolrail-postgres-"))
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--username=toolrail", "--auth=trust", "--no-sync", "--encoding=UTF8")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        # A crash of the server loses the same with or without fsync; only a power cut differs.
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c max_connections=300"
        options += " -c autovacuum=off"  # it would keep visiting every test's database
        self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self, mode="immediate"):
        """`immediate` is a crash: what was not flushed is lost. `fast` is a clean shutdown."""
        if (self.folder / "data/postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="immediate"):
        self.stop(mode)
        self.start()

    def new_database(self, template="template1"):
        """The URL of a copy of that database, which by default is empty."""
        server, name = f"postgresql://toolrail@127.0.0.1:{self.port}", f"db{next(self._numbers)}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            # From version 15, the default writes the whole copy to the log as well.
            how = "STRATEGY FILE_COPY" * (connection.info.server_version >= 150000)
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template} {how}")
        return f"{server}/{name}"

    def _run(self, program, *arguments):
        done = subprocess.run(
            [self._binaries / program, *arguments, "--pgdata=data"],
            user=self._user,
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            log = self.folder / "log"
            raise RuntimeError(done.stderr + (log.read_text() if log.exists() else ""))


@functools.cache
def shared_postgres():
    """One server for this process. The `postgres` fixture starts it again if a test stops it."""
    server = Postgres().__enter__()
    atexit.register(server.__exit__)
    return server


def new_url(kind, folder):
    """The URL of an empty store: `memory`, `sqlite` or `postgresql`."""
    if kind == "postgresql":
        return shared_postgres().new_database()
    return f"sqlite:///{folder}/runs.db" if kind == "sqlite" else kind


@pytest.fixture
def postgres():
    server = shared_postgres()
    yield server
    if not (server.folder / "data/postmaster.pid").exists():
        server.start()


@pytest.fixture
def sqlite_url(tmp_path):
    return new_url("sqlite", tmp_path)


@pytest.fixture
def postgres_url(tmp_path):
    return new_url("postgresql", tmp_path)


@pytest.fixture(params=["sqlite", "postgresql"])
def store_url(request, tmp_path):
    return new_url(request.param, tmp_path)
