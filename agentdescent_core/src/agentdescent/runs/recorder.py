"""The driver's link to other processes: it writes the progress, and hears requests to stop."""

from __future__ import annotations

import _thread
import contextlib
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from agentdescent.engine.observers import Observer
from agentdescent.engine.snapshots import Snapshot
from agentdescent.errors import InputError
from agentdescent.result import Grade, RoundInfo
from agentdescent.runs.documents import write_document
from agentdescent.runs.progress import PROGRESS, STOP_REQUESTS, Progress

TICK = 0.2
ROUNDS_KEPT = 50


class Recorder(Observer):
    def __init__(self, folder: Path, progress: Progress) -> None:
        self.progress = progress
        self._folder = folder
        self._saved: dict[str, Any] = {}
        self._ended = threading.Event()
        self._look: Callable[[], Snapshot] | None = None

    def on_start(self, look: Callable[[], Snapshot]) -> None:
        self._look = look

    def on_call(self, calls: int) -> None:
        self.progress.calls = calls

    def on_note(self, note: str) -> None:
        self.progress.note = note

    def on_grades(self, grades: Sequence[Grade]) -> None:
        self.progress.grades = [*grades]

    def on_round(self, info: RoundInfo) -> None:
        # A resumed run may play a round again.
        kept = [old for old in self.progress.rounds if old.committed and old.round < info.round]
        self.progress.rounds = [*kept, info][-ROUNDS_KEPT:]
        if not self.progress.note.startswith("stopping"):
            self.progress.note = "searching"  # A note of a retry is out of date by now.

    def save(self) -> None:
        if self._look is not None:
            self.progress.snapshot = _in_whole_seconds(self._look())
        fields = asdict(self.progress)
        if fields != self._saved:
            write_document(self._folder / PROGRESS, fields)
            self._saved = fields

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        thread = threading.Thread(target=self._listen, daemon=True)
        with _signals_as_ctrl_c():
            thread.start()
            try:
                yield
            finally:
                self._ended.set()
                thread.join()

    def _listen(self) -> None:
        heard = 0
        while not self._ended.wait(TICK):
            with contextlib.suppress(InputError):  # A full disk must not make the run deaf.
                self.save()
            if heard < sum((self._folder / name).exists() for name in STOP_REQUESTS):
                heard += 1
                _press_ctrl_c()


def _in_whole_seconds(now: Snapshot) -> Snapshot:
    """So that a run which only waits is not written anew at every tick."""
    left = now.seconds_left and now.seconds_left // 1
    return replace(now, usage=replace(now.usage, seconds=now.usage.seconds // 1), seconds_left=left)


def _press_ctrl_c(*_: object) -> None:
    if hasattr(signal, "pthread_kill"):
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    else:
        _thread.interrupt_main()


@contextlib.contextmanager
def _signals_as_ctrl_c() -> Iterator[None]:
    # A shell starts background jobs with SIGINT ignored, and `nohup` does that to SIGHUP.
    handlers: dict[int, Any] = {signal.SIGINT: signal.default_int_handler}
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) == signal.SIG_DFL:
            handlers[number] = _press_ctrl_c
    with contextlib.ExitStack() as stack:
        for number, handler in handlers.items():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
