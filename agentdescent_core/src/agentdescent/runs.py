"""Stored runs. Each is a folder that holds its spec, its ledger and, once it ends, its result."""

from __future__ import annotations

import json
import os
import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from agentdescent.engine.observers import Observer
from agentdescent.errors import InputError, choices_hint, describe
from agentdescent.files import write_atomically
from agentdescent.result import EvolutionResult
from agentdescent.spec.job import Job

FORMAT = 1
_STATES = {"error": "failed", "cancelled": "cancelled"}


def home() -> Path:
    return Path(os.environ.get("AGENTDESCENT_HOME") or "~/.agentdescent").expanduser()


@dataclass(frozen=True)
class StoredRun:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def ledger(self) -> Path:
        return self.folder / "ledger"

    def drive(self, job: Job, observers: Sequence[Observer] = ()) -> None:
        """Run to the end. What was reached is saved however the run ends."""
        try:
            result = job.run(repo_path=self.ledger, observers=observers)
        except InputError as error:
            if error.result is None:
                raise
            result = error.result
        result.save(self.folder / "result.json")

    def result(self) -> EvolutionResult | None:
        file = self.folder / "result.json"
        return EvolutionResult.load(file) if file.exists() else None

    def record(self) -> dict[str, Any]:
        file = self.folder / "run.json"
        try:
            record: dict[str, Any] = json.loads(file.read_bytes())
            if record["format"] > FORMAT:
                raise InputError("a newer AgentDescent wrote it. Upgrade to open it")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{file} cannot be read: {describe(error)}.") from None
        return record

    def summary(self) -> dict[str, Any]:
        """The run as JSON values."""
        head = {"run_id": self.id, "target": self.record()["target"], "ledger": str(self.ledger)}
        result = self.result()
        if result is None:
            unknown = ("rendered", "verdict", "baseline_reward", "final_reward", "interval")
            blank = dict.fromkeys([*unknown, "calls", "stop_reason", "error"])
            return {**head, "state": "running", **blank, "edits": []}
        fields = asdict(result)
        fields["artifact"] = fields.pop("state")
        state = _STATES.get(result.stop_reason, "done")
        totals = {"calls": result.usage.calls, "outcomes": result.outcomes()}
        return {**head, "state": state, **fields, **totals}


class Store:
    def __init__(self, root: Path | None = None) -> None:
        self._runs = (root or home()).absolute() / "runs"

    def create(self, job: Job) -> StoredRun:
        now = datetime.now(UTC)
        run = StoredRun(self._runs / f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
        record = {
            "format": FORMAT,
            "created": now.isoformat(timespec="seconds"),
            "base": str(job.spec.base),
            "target": str(job.setup.target.resolve()) if job.setup.target else None,
        }
        write_atomically(run.folder / "spec.json", json.dumps(job.spec.fields(), indent=2).encode())
        write_atomically(run.folder / "run.json", json.dumps(record, indent=2).encode())
        return run

    def all(self) -> list[StoredRun]:
        """Oldest first."""
        return [StoredRun(file.parent) for file in sorted(self._runs.glob("*/run.json"))]

    def get(self, run_id: str) -> StoredRun:
        runs = {run.id: run for run in self.all()}
        if run_id not in runs:
            hint = (
                choices_hint(run_id, list(runs)[-10:]) if runs else "It holds none: check --store."
            )
            raise InputError(f"There is no run {run_id!r} in {self._runs}. {hint}")
        return runs[run_id]
