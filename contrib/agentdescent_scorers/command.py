"""Score with the user's own program."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from agentdescent import CallError, InputError, RewardError, Task, as_argv, run_program

# The whole line, so that a warning with digits in it is never taken for a score.
_SCORE_LINE = re.compile(
    r"^[ \t]*(?:score[ \t]*[:=]?[ \t]*)?([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|nan|inf))\s*?$",
    re.IGNORECASE | re.MULTILINE,
)


def command_scorer(
    cmd: str | Sequence[str], *, timeout: float = 60.0
) -> Callable[[Task, str], float]:
    """A reward that sends `{"id", "prompt", "meta", "output"}` to `cmd` and reads its score."""
    if not timeout > 0:
        raise InputError(f"The grader's timeout must be above 0 seconds, not {timeout}.")
    return partial(_grade, as_argv(cmd), timeout, Path.cwd())


def _grade(argv: Sequence[str], timeout: float, folder: Path, task: Task, output: str) -> float:
    case = {"id": task.id, "prompt": task.prompt, "meta": task.meta, "output": output}
    # ASCII escapes reach a grader intact under any locale.
    finished = run_program(
        argv, stdin=json.dumps(case, default=str) + "\n", timeout=timeout, cwd=folder
    )
    grader = f"On case {task.id!r}, the grader {argv[0]}"
    if finished.code != 0:
        said = (finished.stderr.strip() or finished.stdout.strip())[-400:]
        raise CallError(f"{grader} exited with code {finished.code}. {said}".strip())
    scores = _SCORE_LINE.findall(finished.stdout)
    if not scores:
        raise CallError(f"{grader} printed no score. Print a number from 0 to 1 on its own line.")
    score = float(scores[-1])
    if not 0 <= score <= 1:
        raise RewardError(f"{grader} printed {scores[-1]}. A score is a number from 0 to 1.")
    return score
