"""`choice`: multiple choice, with lettered options."""

from __future__ import annotations

import re
from collections.abc import Sequence

from agentdescent import Scorer, Task
from agentdescent_scorers.golds import all_match, first_unusable, gold_of, unusable

_GOLD = re.compile(r"\(?([A-Za-z])(?:[.)](?:\s.*)?)?", re.DOTALL)
# Bare letters past J are more often labels, such as Y and N.
_PLAIN_GOLD = re.compile(r"\([A-Za-z]\)(?: .*)?|[A-J]")

_ONLY_A_LETTER = re.compile(r"\W*([A-Za-z])\W*")
# `A` and `I` before a word are English, unless the word shows that an option is meant.
_CAPITAL = (
    r"(?<![\w'\u2019-])(?<!\w\.)(?![AI] (?!(?:or|and|is|because|since|seems)\b)[a-z])"
    r"([A-Z])(?![\w'\u2019-]|\.\w)"
)
_MARKED = [
    re.compile(r"(?<!\w)[(\[]([A-Za-z])[)\]]"),
    re.compile(r"^[^\w\n]*([A-Za-z])\)", re.MULTILINE),
    re.compile(r"^[^\w\n]*([A-Z])[.:](?!\w)", re.MULTILINE),
    re.compile(rf"\b(?i:answer|option|choice)s?(?: is)?[\s:*]+{_CAPITAL}"),
    re.compile(r"\b(?i:answer|option|choice)(?: is)?[\s:*]+([a-z])\W*\Z"),
]
_HEDGED = [
    re.compile(rf"(?:\b(?:or|and|maybe|perhaps) |\b[A-Z]\)?(?:, ?|/)){_CAPITAL}"),
    re.compile(rf"{_CAPITAL}(?=(?: or | and |, ?|/)\(?[A-Z]\b)"),
]


def choice(task: Task, output: str) -> float:
    return float(_named(output) == {_expected(task)})


def _expected(task: Task) -> str:
    option = _GOLD.fullmatch(gold_of(task).strip())
    if option is None:
        raise unusable(task, "is no option such as (B)")
    return option[1].upper()


def _named(output: str) -> set[str]:
    """Beside a marked option, a bare capital counts only as a hedge: `(B) Vitamin C` names B."""
    if alone := _ONLY_A_LETTER.fullmatch(output):
        return {alone[1].upper()}
    marked = [letter for pattern in _MARKED for letter in pattern.findall(output)]
    if not marked:
        return set(re.findall(_CAPITAL, output))
    hedged = [letter for pattern in _HEDGED for letter in pattern.findall(output)]
    return {letter.upper() for letter in marked + hedged}


def _suits(tasks: Sequence[Task]) -> str | None:
    return "every gold is a lettered option" if all_match(_PLAIN_GOLD, tasks) else None


def _warns(tasks: Sequence[Task]) -> str | None:
    return first_unusable(_expected, tasks)


CHOICE = Scorer(
    "choice",
    "The output names the gold option, such as (B), and no other",
    choice,
    _suits,
    rank=30,
    warns=_warns,
)
