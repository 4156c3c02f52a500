"""Run a contract suite on many plugins, and stand in for programs that a provider starts."""

import os
import shlex
import threading
from contextlib import contextmanager

import pytest


def suites(base, names):
    """A test class for each name, to put in a module's globals. Its tests share a worker."""
    return {
        f"Test_{name}": type(
            f"Test_{name}", (base,), {"name": name, "pytestmark": [pytest.mark.xdist_group(name)]}
        )
        for name in names
    }


@contextmanager
def relay(folder, prepare):
    """Gives a shell command that waits while `prepare()` runs here. One at a time may run it."""
    asked, done = folder / "asked", folder / "done"
    for pipe in (asked, done):
        os.mkfifo(pipe)

    def serve():
        while asked.read_text():
            try:
                prepare()
            finally:
                done.write_text("\n")

    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield f"echo > {shlex.quote(str(asked))}; read _ < {shlex.quote(str(done))}"
    finally:
        asked.write_text("")
        server.join()
