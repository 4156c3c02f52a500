"""Whether a run is alive, and how far it has come.

Alive means that a process holds the run's lock, which the system frees however that process ends.
No process id is trusted, since ids are reused.
"""

from __future__ import annotations

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from filelock import BaseFileLock, FileLock, Timeout

from agentdescent.engine.snapshots import Snapshot
from agentdescent.engine.storage import JOURNAL
from agentdescent.errors import InputError
from agentdescent.result import Grade, RoundInfo
from agentdescent.runs.documents import read_document

PROGRESS = "progress.json"
STOP_REQUESTS = ("cancel", "cancel-now")
"""Files that ask the driver to stop. Each counts as one Ctrl-C."""

DIED = "Its process ended without a result: it was killed, or the machine stopped."

State = Literal["running", "done", "failed", "cancelled"]


@dataclass
class Progress:
    state: State = "running"
    calls: int = 0
    max_calls: int | None = None
    note: str = "starting"
    error: str | None = None
    pid: int | None = None
    rounds: list[RoundInfo] = field(default_factory=list)
    """The latest round, after those before it that kept a change."""
    grades: list[Grade] = field(default_factory=list)
    """A judge's first few."""
    snapshot: Snapshot | None = None

    @property
    def standing(self) -> str:
        """What the search has to show for its calls."""
        kept = [info for info in self.rounds if info.committed]
        return change_kept(kept[-1]) if kept else "no change kept yet"


def change_kept(info: RoundInfo) -> str:
    score = f", scoring {info.held_out_reward:.3f} on the gate" if info.measured else ""
    return f"kept a change in round {info.round}{score}"


def calls_in_words(calls: int) -> str:
    return "1 call" if calls == 1 else f"{calls} calls"


def earlier_progress(folder: Path) -> Progress:
    """What is on record from before a resume. A damaged record must not block the resume."""
    try:
        return read_document(folder / PROGRESS, Progress)
    except InputError:
        return Progress()


@contextlib.contextmanager
def sole_driver(folder: Path) -> Iterator[None]:
    with _turn(folder):
        lock = _try_lock(folder)
        if lock is None:
            raise InputError(f"Run {folder.name} is running already. Watch it, or cancel it.")
        for name in STOP_REQUESTS:
            (folder / name).unlink(missing_ok=True)
    try:
        yield
    finally:
        lock.release()


def read_progress(folder: Path) -> Progress:
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_turn(folder))
            lock = _try_lock(folder)
            alive = lock is None
            if lock is not None:
                stack.callback(lock.release)
        except OSError:  # A store that is read-only has no driver.
            alive = False
        progress = read_document(folder / PROGRESS, Progress)
        if alive:
            return replace(progress, state="running", error=None)
        if progress.state != "running":
            return replace(progress, pid=None)
        calls = max(progress.calls, journalled_calls(folder))
        return replace(progress, state="failed", error=DIED, calls=calls, pid=None)


def journalled_calls(folder: Path) -> int:
    """Every call that was begun. After a crash, `progress.json` may lag behind this."""
    return int(_from_journal(folder, "SELECT count(*) FROM calls WHERE counted") or 0)


def has_answered(folder: Path, role: str) -> bool:
    """Whether any call in that role, such as `solve`, gave an answer."""
    query = "SELECT 1 FROM calls WHERE role = ? AND counted AND ended AND error IS NULL LIMIT 1"
    return bool(_from_journal(folder, query, role))


def own_looks(folder: Path) -> int:
    """How many times the run has opened its sealed test."""
    stored = _from_journal(folder, "SELECT value FROM latest WHERE name = 'progress'")
    return len(json.loads(stored)["looks"]) if stored else 0


def _from_journal(folder: Path, query: str, *values: str) -> Any:
    uri = f"{(folder / 'ledger' / JOURNAL).as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as journal:
            return (journal.execute(query, values).fetchone() or [None])[0]
    except sqlite3.Error:
        return None


def _try_lock(folder: Path) -> BaseFileLock | None:
    lock = FileLock(folder / "driver.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        return None
    return lock


@contextlib.contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """Only one process tries the lock at a time, so that a reader is never taken for a driver."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(Timeout):  # A reader that was suspended must not block all others.
            stack.enter_context(FileLock(folder / "turn.lock").acquire(timeout=10))
        yield
