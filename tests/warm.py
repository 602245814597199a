"""Python processes that start with toolrail and its libraries already imported.

A new interpreter spends two seconds on those imports. These processes are forks of one that has
done them, and each has its own arguments, folder, environment, streams, signals and exit. A test
of what is imported, or of anything that happens during an import, needs `subprocess` instead.

    ran = warm.run("-c", "print(6 * 7)")
"""

import atexit
import functools
import gc
import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

IMPORTED = [
    "langchain_openai",
    "openai.resources.chat",
    "toolrail.appfile",
    "toolrail.cli",
    "toolrail.rail",
    "toolrail.server.process",
    "toolrail.store.sql.migrations",
    "toolrail.store.sql.postgres",
    "toolrail.store.sql.sqlite",
    "toolrail.testing",
]


class Popen:
    """`python SCRIPT ...` or `python -c CODE ...`, with the methods of `subprocess.Popen`."""

    def __init__(self, arguments, *, stdin=None, stdout, stderr, cwd=".", env=None):
        self.args, self.returncode = list(map(str, arguments)), None
        self._socket, theirs = socket.socketpair()
        with theirs, open(os.devnull) as nothing:
            files = theirs, stdin or nothing, stdout, stderr
            socket.send_fds(_parent(), [b"."], [file.fileno() for file in files])
        request = [self.args, os.path.abspath(cwd), dict(os.environ if env is None else env)]
        self._socket.sendall(json.dumps(request).encode() + b"\n")
        self.pid = self._number()

    def _number(self):
        data = self._socket.recv(4, socket.MSG_WAITALL)
        assert data, "The process that the others are forked from has failed."
        return int.from_bytes(data, signed=True)

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._socket], [], [], timeout)[0]:
            with self._socket:
                self.returncode = self._number()
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run(*arguments, timeout=90, **options):
    """As `subprocess.run`, with the output captured as text."""
    file = functools.partial(tempfile.TemporaryFile, "w+", encoding="utf-8")
    with file() as out, file() as err:
        process = Popen(arguments, stdout=out, stderr=err, **options)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        out.seek(0)
        err.seek(0)
        return subprocess.CompletedProcess(arguments, process.returncode, out.read(), err.read())


_ENVIRONMENT = dict(os.environ)
"""As it was before any test changed it."""


@functools.cache
def _parent():
    """A socket to the process that the others are forked from, which ends when it is closed."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-X", "utf8", "-P", __file__, str(theirs.fileno())]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()], env=_ENVIRONMENT
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _fork_on_request(requests):
    """Returns only in a new process, with the arguments that it is to run."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    while True:
        _, descriptors, _, _ = socket.recv_fds(requests, 1, 4)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        if not descriptors:
            os._exit(0)
        if not os.fork():
            requests.close()
            return _fork_and_watch(*descriptors)
        for each in descriptors:
            os.close(each)


def _fork_and_watch(test, *streams):
    """Only a parent learns how a process ended, so this one stays to tell the test."""
    with open(test, "rb") as lines:
        arguments, cwd, env = json.loads(lines.readline())
        if pid := os.fork():
            try:
                os.write(test, pid.to_bytes(4))
                os.write(test, os.waitstatus_to_exitcode(os.wait()[1]).to_bytes(4, signed=True))
            finally:
                os._exit(0)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # also where a shell ignores Ctrl-C
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    return arguments


def _run_as_main(first, *rest):
    main = sys.modules["__main__"] = ModuleType("__main__")
    if first == "-c":
        (code, *rest), file, folder = rest, "<string>", ""
    else:
        main.__file__ = file = os.path.abspath(first)
        code, folder = Path(file).read_bytes(), os.path.dirname(file)
    sys.argv = [first, *rest]
    sys.path.insert(0, folder)
    exec(compile(code, file, "exec"), vars(main))


if __name__ == "__main__":
    gc.disable()
    for name in IMPORTED:
        import_module(name)
    gc.freeze()  # or a collection would make each fork copy all of its memory
    gc.enable()
    _run_as_main(*_fork_on_request(socket.socket(fileno=int(sys.argv[1]))))
