"""`exact` and `contains`."""

from __future__ import annotations

import re
from collections.abc import Sequence

from agentdescent import Scorer, Task
from agentdescent.toolkit import normalise
from agentdescent_scorers.golds import are_labels, first_unusable, gold_of, golds_of, share

_LONG_GOLD_WORDS = 12

# Thai, Chinese and Japanese put no space between words, so any place in them is a boundary.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\u9fff]"
_INSIDE_WORD = re.compile(rf"(?<={_LETTER}){_LETTER}|(?<=\d)[.,]\d|(?<=\d[.,])\d")


def exact(task: Task, output: str) -> float:
    return float(normalise(output) == normalise(gold_of(task)))


def contains(task: Task, output: str) -> float:
    gold, text = normalise(gold_of(task)), normalise(output)
    start = text.find(gold) if gold else -1
    while start >= 0:
        if not _INSIDE_WORD.match(text, start) and not _INSIDE_WORD.match(text, start + len(gold)):
            return 1.0
        start = text.find(gold, start + 1)
    return 0.0


def _exact_suits(tasks: Sequence[Task]) -> str:
    if are_labels(tasks):
        return "the golds are labels, so only the label itself should count"
    return "the golds have no form that another scorer reads better"


def _exact_warns(tasks: Sequence[Task]) -> str | None:
    if share(lambda gold: len(gold.split()) > _LONG_GOLD_WORDS, golds_of(tasks)) > 0.5:
        return "Most golds are long, so hardly any output will match exactly. Use a rubric or f1."
    return first_unusable(gold_of, tasks)


def _contains_warns(tasks: Sequence[Task]) -> str | None:
    if are_labels(tasks):
        return "The golds are labels: an output that lists every label always scores 1. Use exact."
    if share(lambda gold: not normalise(gold), golds_of(tasks)):
        return "Some golds are empty, and no output can score on those cases."
    return first_unusable(gold_of, tasks)


EXACT = Scorer(
    "exact",
    "The output equals the gold, ignoring case, spacing and outer punctuation",
    exact,
    suits=_exact_suits,
    warns=_exact_warns,
)
CONTAINS = Scorer(
    "contains", "The gold occurs in the output, as whole words", contains, warns=_contains_warns
)
