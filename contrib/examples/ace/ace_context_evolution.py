"""ACE on FiNER, or on Formula: `python -m examples.ace.ace_context_evolution --dry-run`.

`--data` takes either benchmark's file from ace-agent/ace, whose rows have `context` and `target`.
"""

from __future__ import annotations

import http.client
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.request import urlopen

from agentdescent import InputError, Task
from agentdescent.toolkit import gold_text
from examples.recipes import Bench, NeedsDownload, Recipe

FINER = (
    "https://raw.githubusercontent.com/ace-agent/ace/bcb7cea0504afad6f55fec4845dd4864c9f9eee7"
    "/eval/finance/data/finer_train_batched_1000_samples.jsonl"
)
PROMPT = (
    "You are an expert in financial reporting. Think briefly, then end with a line that starts "
    'with "Answer:" and holds only the tags, separated by commas, or only the plain number, '
    "rounded to two decimals.\n"
)
_MODULE = "examples.ace.ace_context_evolution"


def accuracy(task: Task, output: str) -> float:
    """For FiNER the share of tags that are right, in their places. For Formula, equal numbers."""
    gold = gold_text(task) or ""
    answer = output.rpartition("Answer:")[2].strip(" \n*").partition("\n")[0]
    if (number := _number(gold)) is not None:
        return float(_number(answer) == number)
    wanted, given = ([tag.strip() for tag in text.lower().split(",")] for text in (gold, answer))
    return sum(a == b for a, b in zip(wanted, given, strict=False)) / len(wanted)


def _number(text: str) -> float | None:
    try:
        return float(text.replace(",", ""))
    except ValueError:
        return None


def _download(bench: Bench) -> Path:
    if bench.offline:
        raise NeedsDownload("A real run downloads FiNER's training file from ace-agent/ace.")
    try:
        with urlopen(FINER, timeout=60) as reply:
            return bench.folder / bench.write("finer.jsonl", reply.read().decode())
    except (OSError, http.client.HTTPException) as error:
        raise InputError(f"Cannot get {FINER}: {error}. With a copy, pass --data.") from None


def prepare(bench: Bench) -> dict[str, Any]:
    rows = replace(bench, data=bench.data or _download(bench)).rows("ace-agent/ace", "train")
    return {
        "kind": "text",
        "target": bench.write("prompt.txt", PROMPT),
        "data": {"inline": rows, "prompt": "context", "gold": "target"},
        "score": {"ref": f"{_MODULE}:accuracy", "call": False},
        "allow": [_MODULE],
    }


RECIPE = Recipe(
    card="ace",
    benchmark="FiNER (Loukas et al., 2022) or Formula (Wang et al., 2025), by accuracy",
    prepare=prepare,
    untried="Neither the download nor a run on the real files has been tried.",
)

if __name__ == "__main__":
    RECIPE.main()
