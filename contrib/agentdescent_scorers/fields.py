"""`json`: the share of the gold's fields that the output has right."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence

from agentdescent import RewardError, Scorer, Task
from agentdescent.toolkit import strip_fence
from agentdescent_scorers.golds import first_unusable, gold_of, unusable

_FENCED = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL | re.IGNORECASE)
_UNREADABLE = (ValueError, RecursionError)


def json_fields(task: Task, output: str) -> tuple[float, str]:
    expected = _expected(task)
    try:
        given = _read_reply(output)
    except _UNREADABLE as error:
        return 0.0, f"The output is not JSON: {error}."
    if not isinstance(expected, dict):
        same = _equal(expected, given)
        return float(same), "The output is right." if same else f"Expected {_shown(expected)}."
    if not isinstance(given, dict):
        return 0.0, f"The output must be a JSON object with the fields {', '.join(expected)}."
    faults = [fault for name in expected if (fault := _fault(name, expected[name], given))]
    return (len(expected) - len(faults)) / len(expected), " ".join(faults) or "All fields match."


def _expected(task: Task) -> object:
    text = gold_of(task)
    try:
        gold = json.loads(text)
    except _UNREADABLE:
        raise unusable(task, "is not JSON") from None
    if gold == {}:
        raise unusable(task, "has no fields")
    return gold


def _read_reply(output: str) -> object:
    try:
        return json.loads(strip_fence(output))
    except ValueError:
        blocks = _FENCED.findall(output)
        if len(blocks) != 1:
            raise
        return json.loads(blocks[0])


def _fault(name: str, expected: object, given: Mapping[str, object]) -> str | None:
    if name not in given:
        return f"{_shown(name)} is missing: expected {_shown(expected)}."
    if _equal(expected, given[name]) or _cell_spells(expected, given[name]):
        return None
    return f"{_shown(name)} is {_shown(given[name])}: expected {_shown(expected)}."


def _equal(expected: object, given: object) -> bool:
    """As `==`, except that `true` is not 1 and that outer whitespace does not count."""
    if isinstance(expected, dict) and isinstance(given, dict):
        same_names = expected.keys() == given.keys()
        return same_names and all(_equal(expected[name], given[name]) for name in expected)
    if isinstance(expected, list) and isinstance(given, list):
        return len(expected) == len(given) and all(map(_equal, expected, given))
    if isinstance(expected, str) and isinstance(given, str):
        return expected.strip() == given.strip()
    return isinstance(expected, bool) == isinstance(given, bool) and expected == given


def _cell_spells(cell: object, given: object) -> bool:
    """A CSV has only strings: `3` stands for a number, `TRUE` for true, nothing for null."""
    if not isinstance(cell, str) or isinstance(given, str):
        return False
    text = cell if isinstance(given, dict | list) else cell.lower()
    try:
        return _equal(json.loads(text.strip() or "null"), given)
    except _UNREADABLE:
        return False


def _shown(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 200 else f"{text[:200]}..."


def _has_fields(task: Task) -> bool:
    gold = task.meta.get("gold")
    try:
        return bool(gold) and (isinstance(gold, dict) or isinstance(_expected(task), dict))
    except RewardError:
        return False


def _suits(tasks: Sequence[Task]) -> str | None:
    if tasks and all(map(_has_fields, tasks)):
        return "every gold has named fields, which can be graded one by one"
    return None


def _warns(tasks: Sequence[Task]) -> str | None:
    return first_unusable(_expected, [task for task in tasks if not _has_fields(task)])


JSON = Scorer(
    "json",
    "The share of the gold's fields that the output's JSON has right",
    json_fields,
    _suits,
    rank=40,
    warns=_warns,
)
