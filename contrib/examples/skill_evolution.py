"""Evolve a playbook of lessons on a BIG-Bench Hard task, with a real model.

The data is by Suzgun et al. (2022). It is downloaded once and cached, or read from --data.
"""

from __future__ import annotations

import sys
import warnings
from pathlib import Path
from typing import Any

import click

from agentdescent import (
    AgentDescentError,
    AppendRules,
    DataParallel,
    InputError,
    LLMAgent,
    Model,
    RunWarning,
    Task,
    evolve,
    plugin,
    read_table,
    scorer,
    tasks_from,
)
from agentdescent.dataloader import hf_rows

# One skill, at which a mid-sized model is middling: a lesson from one case helps on the others.
DEFAULT_TASK = "salient_translation_error_detection"
PROVIDERS = {"claude": "anthropic", "openai": "openai", "glm": "openai", "local": "local"}


def load_tasks(name: str, data: Path | None, limit: int) -> list[Task]:
    rows: Any = (
        read_table(data / f"{name}.json" if data.is_dir() else data).rows[:limit]
        if data
        else hf_rows("lukaemon/bbh", "test", config=name, limit=limit)
    )
    return tasks_from(rows, prompt="input", gold="target")


def scorer_for(tasks: list[Task]) -> str:
    return next(
        (n for n in ("choice", "last_number") if plugin("scorers", n).suits(tasks)), "exact"
    )


@click.command(help=__doc__)
@click.option("--task", default=DEFAULT_TASK, show_default=True)
@click.option(
    "--data", type=click.Path(path_type=Path), help="The task's JSON file, or its folder."
)
@click.option("--provider", type=click.Choice(list(PROVIDERS)), default="claude", show_default=True)
@click.option("--model", default="claude-haiku-4-5", show_default=True)
@click.option("--cases", default=60, show_default=True)
@click.option("--rounds", default=6, show_default=True)
@click.option("--workers", default=4, show_default=True)
@click.option("--max-calls", default=300, show_default=True)
@click.option("--algorithm", help="A card. By default, descent.")
@click.option("--dry-run", is_flag=True, help="Load the data and give the bound. Call no model.")
def main(**options: Any) -> None:
    try:
        sys.exit(run(**options))
    except AgentDescentError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(2)


def run(
    task: str,
    data: Path | None,
    provider: str,
    model: str,
    cases: int,
    workers: int,
    dry_run: bool,
    **keywords: Any,
) -> int:
    try:
        tasks = load_tasks(task, data, cases)
    except InputError as error:
        raise InputError(f"{error} With a copy of BIG-Bench Hard on disk, pass --data.") from None
    score = scorer_for(tasks)
    print(f"{task}: {len(tasks)} cases, scored by {score}")
    print(
        f"{keywords['rounds']} rounds of {workers} rollouts on {model}: "
        f"at most {keywords['max_calls']} calls"
    )
    if dry_run:
        return 0
    complete: Model = plugin("agents", PROVIDERS[provider]).factory(model)
    if problem := complete.problem():
        raise InputError(problem)
    warnings.simplefilter("ignore", RunWarning)
    result = evolve(
        tasks,
        scorer(score),
        agent=LLMAgent(complete),
        strategy=AppendRules(),
        parallel=DataParallel(),
        blast_radius=0.2,
        n_workers=workers,
        verbose=True,
        **keywords,
    )
    print(f"\n{result.rendered}\n")
    if result.baseline_reward is not None and result.final_reward is not None:
        print(f"sealed test: {result.baseline_reward:.3f} -> {result.final_reward:.3f}")
    print(f"{result.verdict}, after {result.usage.calls} calls; outcomes: {result.outcomes()}")
    for line in [*result.warnings, *filter(None, [result.error])]:
        click.echo(line, err=True)
    return int(result.error is not None)


if __name__ == "__main__":
    main()
