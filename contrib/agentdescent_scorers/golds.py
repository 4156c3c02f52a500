"""Read the expected answers, and say what they look like."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence

from agentdescent import RewardError, Task
from agentdescent.toolkit import gold_text, normalise

_MOST_DISTINCT_SHARE = 0.7
_LONGEST_LABEL = 80


def gold_of(task: Task) -> str:
    gold = _gold_or_none(task)
    if gold is None:
        raise RewardError(f'Case {task.id!r} has no gold. Put its answer in meta["gold"].')
    return gold


def _gold_or_none(task: Task) -> str | None:
    gold = task.meta.get("gold")
    # NaN is how a data frame says that a cell is empty.
    return None if isinstance(gold, float) and math.isnan(gold) else gold_text(task)


def unusable(task: Task, problem: str) -> RewardError:
    return RewardError(
        f"The gold of case {task.id!r}, {gold_of(task)[:60]!r}, {problem}. "
        "Correct it, or choose another scorer."
    )


def golds_of(tasks: Sequence[Task]) -> list[str]:
    return [gold.strip() for task in tasks if (gold := _gold_or_none(task)) is not None]


def all_match(pattern: re.Pattern[str], tasks: Sequence[Task]) -> bool:
    golds = (_gold_or_none(task) or "" for task in tasks)
    return bool(tasks) and all(pattern.fullmatch(gold.strip()) for gold in golds)


def share(test: Callable[[str], object], golds: Sequence[str]) -> float:
    return sum(1 for gold in golds if test(gold)) / len(golds) if golds else 0.0


def are_labels(tasks: Sequence[Task]) -> bool:
    """Looser than `labels_of`: a few rows, or hundreds of classes, are labels if they repeat."""
    golds = golds_of(tasks)
    distinct = {normalise(gold) for gold in set(golds)}
    repeated = 0 < len(distinct) <= _MOST_DISTINCT_SHARE * len(golds)
    return repeated and all(len(gold) <= _LONGEST_LABEL for gold in distinct)


def first_unusable(read: Callable[[Task], object], tasks: Sequence[Task]) -> str | None:
    """The error that a run would meet, so that `plan` can tell of it before anything is spent."""
    try:
        for task in tasks:
            read(task)
    except RewardError as error:
        return str(error)
    return None
