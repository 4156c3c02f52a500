"""The opt-out: a temporary folder, and no walls."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from agentdescent import Check, Enclosure
from agentdescent.toolkit import if_killed, run_program

_ENTER = 'cd "$0" && echo $$ > group && mkdir workspace && cd workspace && exec "$@"'
_END = 'kill -s KILL -- "-$(cat "$1/group")"'
_REMOVE = 'chmod -R u+rwx "$1"; rm -rf "$1"'


class Unconfined:
    name = "none"

    def check(self) -> Check:
        return Check(self.name, True, "evolved code runs with all of your own rights")

    @contextmanager
    def enclose(self, command: Sequence[str], enclosure: Enclosure) -> Iterator[Sequence[str]]:
        # Not a TemporaryDirectory, which at exit would be gone before the group in it was read.
        room = tempfile.mkdtemp(prefix="agentdescent-")
        with if_killed(f"{_END}; {_REMOVE}", room):
            try:
                yield ["/bin/sh", "-c", _ENTER, room, *command]
            finally:
                shutil.rmtree(room, ignore_errors=True)
                if Path(room).exists():  # The program took away permissions.
                    run_program(["/bin/sh", "-c", _REMOVE, "sh", room], timeout=60)
