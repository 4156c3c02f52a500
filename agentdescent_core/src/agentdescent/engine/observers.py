"""Watching a run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentdescent.candidates import Rollout
    from agentdescent.engine.snapshots import Snapshot
    from agentdescent.result import EvolutionResult, Grade, RoundInfo


class Observer:
    """Override what you need. `on_call` and `on_note` may come from any thread."""

    def on_start(self, look: Callable[[], Snapshot]) -> None:
        """Before any call. `look()` says where the run stands, from any thread and at any time."""

    def on_call(self, calls: int) -> None:
        """A call has ended; `calls` have been made in all."""

    def on_note(self, note: str) -> None:
        """What the run is doing or waiting for, in a few words."""

    def on_grades(self, grades: Sequence[Grade]) -> None:
        """A judge's first few, before more is spent. Raise `KeyboardInterrupt` to stop there."""

    def on_round(self, info: RoundInfo) -> None: ...

    def on_audit(self, rollout: Rollout, oracle_score: float | None) -> None:
        """The oracle has scored a rollout, or `audit_rate` drew one and there is no oracle."""

    def on_finish(self, result: EvolutionResult) -> None: ...


class RoundCallback(Observer):
    def __init__(self, callback: Callable[[RoundInfo], object]) -> None:
        self._callback = callback

    def on_round(self, info: RoundInfo) -> None:
        self._callback(info)


class Broadcast(Observer):
    def __init__(self, observers: Sequence[Observer]) -> None:
        self._observers = observers

    def on_start(self, look: Callable[[], Snapshot]) -> None:
        for observer in self._observers:
            observer.on_start(look)

    def on_call(self, calls: int) -> None:
        for observer in self._observers:
            observer.on_call(calls)

    def on_note(self, note: str) -> None:
        for observer in self._observers:
            observer.on_note(note)

    def on_grades(self, grades: Sequence[Grade]) -> None:
        for observer in self._observers:
            observer.on_grades(grades)

    def on_round(self, info: RoundInfo) -> None:
        for observer in self._observers:
            observer.on_round(info)

    def on_audit(self, rollout: Rollout, oracle_score: float | None) -> None:
        for observer in self._observers:
            observer.on_audit(rollout, oracle_score)

    def on_finish(self, result: EvolutionResult) -> None:
        for observer in self._observers:
            observer.on_finish(result)
