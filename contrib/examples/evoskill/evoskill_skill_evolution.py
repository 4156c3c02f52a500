"""EvoSkill on OfficeQA: `python -m examples.evoskill.evoskill_skill_evolution --dry-run`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentdescent import InputError, read_table
from agentdescent.toolkit import read_text
from agentdescent_algorithms.evoskill.demo import run
from agentdescent_algorithms.gepa.two_hops import search
from agentdescent_algorithms.kit.demos import ref_to
from examples.recipes import Bench, Recipe

_DATA = "a folder with OfficeQA's CSV file and its parsed bulletins, which are behind a sign-up"
_BASE_PROMPT = "Answer the question from the excerpts. End your reply with the answer.\n"
_LINES_PER_EXCERPT = 40
_EXCERPTS = 4


def prepare(bench: Bench) -> dict[str, Any]:
    folder = bench.file(_DATA)
    if not (tables := sorted(folder.glob("officeqa*.csv"))):
        raise InputError(f"{folder} holds no officeqa*.csv. Give --data {_DATA}.")
    table, bulletins = read_table(tables[0]), {file.name: file for file in folder.rglob("*.txt")}
    if missing := {"question", "answer", "source_files", "difficulty"} - set(table.columns):
        raise InputError(f"{tables[0]} lacks OfficeQA's column {min(missing)}. Check --data.")
    cases = [
        {"prompt": _prompt(row, bulletins), "gold": row["answer"], "category": row["difficulty"]}
        for row in table.rows[: bench.cases]
    ]
    bench.write("agent/prompt.md", _BASE_PROMPT)
    return {
        "kind": "pipeline",
        "target": "agent",
        "run": ref_to(run),
        "allow": ["agentdescent_algorithms"],
        "data": {"inline": cases, "gold": "gold"},
        "score": "tolerance",
        "algorithm": {"name": "evoskill", "params": {"folder": "skills"}},
    }


def _prompt(row: Mapping[str, Any], bulletins: Mapping[str, Path]) -> str:
    excerpts = []
    for name in re.findall(r"[\w-]+\.txt", row["source_files"]):
        if name not in bulletins:
            raise InputError(f"{name} is missing. Give --data {_DATA}.")
        lines = read_text(bulletins[name]).splitlines()
        for start in range(0, len(lines), _LINES_PER_EXCERPT):
            excerpts.append(
                "\n".join([f"From {name}:", *lines[start : start + _LINES_PER_EXCERPT]])
            )
    found = search(row["question"], excerpts, _EXCERPTS)
    return "\n\n".join([*found, f"Question: {row['question']}"])


RECIPE = Recipe(
    card="evoskill",
    benchmark="OfficeQA (Databricks, 2025), by the pass rate over five tolerances",
    prepare=prepare,
    untried=(
        "It has run only on a few rows written in that format. The model is given excerpts of "
        "each question's source files, where the paper's agent searches the whole corpus."
    ),
    cases=246,
    max_calls=1000,
)

if __name__ == "__main__":
    RECIPE.main()
