"""What can be said against the cases before anything is spent."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from agentdescent.spec.case_identity import canonical_gold, question_of
from agentdescent.tasks import Task, as_text, gold_text
from agentdescent.text import normalise

_SPREADSHEET_ERRORS = frozenset(("#N/A", "#REF!", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!"))
_TOTALS = ("total", "totals", "grand total", "sum", "count")
_IDS_SHOWN = 5


def case_warnings(tasks: Iterable[Task]) -> list[str]:
    """Signs that the gold column is the wrong one, or that some cases cannot be passed."""
    golds = [(task, gold) for task in tasks if (gold := gold_text(task)) is not None]
    warnings = []
    if len(golds) > 1 and len({normalise(gold) for _, gold in golds}) == 1:
        warnings.append(
            f"Every case has the same gold, {golds[0][1][:60]!r}. Check that the gold column is "
            "the right one."
        )
    if echoes := [task for task, gold in golds if _echoes(task, gold)]:
        warnings.append(
            f"The gold equals the prompt in {_listed(echoes)}. Check that the gold column is the "
            "right one."
        )
    if clashes := _contradictions([task for task, _ in golds]):
        warnings.append(
            f"The same prompt has different golds in {_listed(clashes)}. No answer passes them all."
        )
    if errors := [task for task, gold in golds if {gold, task.prompt} & _SPREADSHEET_ERRORS]:
        warnings.append(
            f"The prompt or gold is a spreadsheet error, such as #N/A, in {_listed(errors)}."
        )
    if golds and normalise(golds[-1][0].prompt).removesuffix(":") in _TOTALS:
        warnings.append(f"The last case, {golds[-1][0].prompt!r}, looks like a row of totals.")
    return warnings


def _echoes(task: Task, gold: str) -> bool:
    return normalise(gold) == normalise(task.prompt)


def _contradictions(tasks: Sequence[Task]) -> list[Task]:
    twins: dict[tuple[str, ...], list[Task]] = {}
    for task in tasks:
        twins.setdefault(tuple(map(normalise, question_of(task))), []).append(task)
    return [
        task
        for same in twins.values()
        if len(same) > 1 and len({normalise(as_text(canonical_gold(t))) for t in same}) > 1
        for task in same
    ]


def _listed(tasks: Sequence[Task]) -> str:
    ids = ", ".join(task.id for task in tasks[:_IDS_SHOWN])
    if len(tasks) == 1:
        return f"1 case (id {ids})"
    return f"{len(tasks)} cases (ids {ids}{', ...' if len(tasks) > _IDS_SHOWN else ''})"
