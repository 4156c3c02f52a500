"""RMSE as a reward."""

from __future__ import annotations

import json
import math
from statistics import fmean

from agentdescent import Task
from agentdescent.toolkit import gold_text


def reward(task: Task, output: str) -> tuple[float, str]:
    """1 / (1 + RMSE), where the gold and the output's last line are JSON lists of numbers."""
    targets = json.loads(gold_text(task) or "[]")
    try:
        predicted = json.loads(output.strip().rpartition("\n")[2])
        rmse = math.sqrt(fmean((p - t) ** 2 for p, t in zip(predicted, targets, strict=True)))
    except (ValueError, TypeError, OverflowError, RecursionError):
        rmse = math.nan
    if not math.isfinite(rmse):
        return 0.0, f"The output must be a list of {len(targets)} finite numbers."
    return 1 / (1 + rmse), f"RMSE {rmse:.5f}"
