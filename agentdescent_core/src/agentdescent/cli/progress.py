"""Show a run as it goes: a bar in a terminal, and plain lines anywhere else."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.text import Text

from agentdescent.cli.terminal import one_line, visible
from agentdescent.engine.observers import Observer
from agentdescent.result import RoundInfo


class _Display(Observer):
    def __init__(self, progress: Progress, max_calls: int | None) -> None:
        self._progress = progress
        self._of = f" of at most {max_calls}" if max_calls else ""
        self._bar = progress.add_task("starting", total=max_calls, calls="")
        self._note = ""

    def on_call(self, calls: int) -> None:
        self._progress.update(self._bar, completed=calls, calls=f"{calls} calls{self._of}")

    def on_note(self, note: str) -> None:
        self._progress.update(self._bar, description=visible(one_line(note, 60)))
        if note != self._note and not self._progress.console.is_terminal:
            self._print(note)
        self._note = note

    def on_round(self, info: RoundInfo) -> None:
        self._progress.update(self._bar, description=f"searching, round {info.round + 1}")
        if info.committed or info.rejected:
            self._print(f"{info}  calls={info.calls}")

    def _print(self, line: str) -> None:
        self._progress.console.print(Text(visible(line)), soft_wrap=True)


@contextmanager
def progress_display(console: Console, max_calls: int | None) -> Iterator[Observer]:
    columns = (
        BarColumn(bar_width=24),
        TextColumn("{task.fields[calls]}"),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    disable = not console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=disable) as progress:
        yield _Display(progress, max_calls)
