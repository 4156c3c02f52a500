"""How often an edit's interval holds its true effect: `python -m benchmarks.effect_intervals`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from statistics import fmean
from typing import Any

import click

from agentdescent import EvolutionResult, RunWarning, SingleSlot, Task, evolve
from benchmarks.simulated_model import START, TERRAINS, SimulatedModel
from benchmarks.tables import print_header, print_row

TOPICS = 6

Outcome = tuple[EvolutionResult, Callable[[str], float]]
"""A run, and the true effect of a kept edit's text."""


def few_large_rules(seed: int) -> Outcome:
    """Each rule mends all of one topic and nothing else, which a regression models badly."""
    result = _run(
        90,
        lambda prompt, number: f"topic{number % TOPICS} " in prompt,
        lambda number: f"Send topic{number % TOPICS} tickets to its team.",
        max_calls=600,
        seed=seed,
    )
    return result, lambda text: 1 / TOPICS


def many_lessons(seed: int) -> Outcome:
    model = SimulatedModel(terrain := TERRAINS["many-lessons"], seed)
    result = _run(
        terrain.questions,
        model.answers_correctly,
        lambda number: model.advise([number])[0],
        max_calls=1000,
        seed=seed,
    )

    def effect(text: str) -> float:
        without = result.rendered.replace(text.split()[-1], "")
        return model.true_accuracy(result.rendered) - model.true_accuracy(without)

    return result, effect


def _run(
    cases: int, is_right: Callable[[str, int], bool], advice: Callable[[int], str], **keywords: Any
) -> EvolutionResult:
    return evolve(
        [Task(str(number), f"question {number}") for number in range(cases)],
        lambda task, output: float(output),
        run=lambda prompt, task: str(int(is_right(prompt, int(task.id)))),
        propose=lambda prompt, task, *_: f"{prompt}\n{advice(int(task.id))}",
        strategy=SingleSlot(START),
        shuffle=True,
        **keywords,
    )


@click.command(help=__doc__)
@click.option("--seeds", default=20, show_default=True)
@click.option("--first-seed", default=100, show_default=True)
def main(seeds: int, first_seed: int) -> None:
    warnings.simplefilter("ignore", RunWarning)
    print_header("World", "Kept edits", "Intervals that hold the truth", "Mean half-width")
    for world in (few_large_rules, many_lessons):
        found = [
            (*edit.interval, truth(edit.text))
            for result, truth in map(world, range(first_seed, first_seed + seeds))
            for edit in result.edits
            if edit.kept and edit.interval
        ]
        share = fmean(low <= true <= high for low, high, true in found)
        width = fmean((high - low) / 2 for low, high, _ in found)
        print_row(world.__name__.replace("_", " "), len(found), f"{share:.0%}", f"{width:.2f}")


if __name__ == "__main__":
    main()
