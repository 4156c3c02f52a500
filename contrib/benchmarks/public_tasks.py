"""Public tasks for the real-model benchmark, each with rows that no optimiser sees.

Banking77 is by Casanueva et al. (2020), and BIG-Bench Hard by Suzgun et al. (2022).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentdescent import Task, read_table, scorer, tasks_from

NAMES = ("banking77", "hyperbaton", "object_counting")
_GIVEN = 100


@dataclass(frozen=True)
class PublicTask:
    given: list[Task]
    fresh: list[Task]
    reward: Callable[[Task, str], Any]


def load(name: str, folder: Path) -> PublicTask:
    if name == "banking77":
        given, everything = (
            tasks_from(read_table(folder / name / file).rows, prompt="text", gold="category")
            for file in ("eight_intents.csv", "test.csv")
        )
        labels, seen = {task.meta["gold"] for task in given}, {task.prompt for task in given}
        fresh = [t for t in everything if t.meta["gold"] in labels and t.prompt not in seen]
        return PublicTask(given, fresh, scorer("exact"))
    rows = read_table(folder / "bbh" / f"{name}.json").rows
    tasks = tasks_from(rows, prompt="input", gold="target")
    score = "choice" if name == "hyperbaton" else "last_number"
    return PublicTask(tasks[:_GIVEN], tasks[_GIVEN:], scorer(score))
