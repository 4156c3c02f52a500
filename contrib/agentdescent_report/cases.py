"""The sealed cases, as data that the page's script shows a few at a time."""

from __future__ import annotations

import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from agentdescent import CaseReport
from agentdescent.toolkit import Redactor
from agentdescent_report import words

MOST_BYTES = 7_000_000
MOST_CASES = 20_000
LONGEST_TEXT = 20_000
WITHOUT_SCRIPT = 20
KINDS = {
    "broken": "Broken",
    "fixed": "Fixed",
    "unanswered": "No answer",
    "failing": "Still failing",
    "passing": "Still passing",
}
"""In the order shown. A reviewer looks for what broke first."""

_CHANGED_WEIGHT = 4
_LONGEST_ID = 60
_ROW_BYTES, _CUT_BYTES = 60, 40

Row = list[str | None]
"""Kind, id, scores, input, expected answer, and the two outputs, the second `None` if the same."""


@dataclass(frozen=True)
class Cases:
    counts: dict[str, int]
    first: list[Row]
    data: Markup
    left_out: int
    is_shortened: bool


def counts_of(cases: Sequence[CaseReport], solved: float) -> dict[str, int]:
    counts = Counter(_kind(case, solved) for case in cases)
    return {kind: counts[kind] for kind in KINDS}


def cases_of(cases: Sequence[CaseReport], solved: float, redact: Redactor) -> Cases:
    """Long texts are shortened until all fit. Cases that changed get the most room."""
    order = list(KINDS)
    listed = sorted(cases, key=lambda case: order.index(_kind(case, solved)))[:MOST_CASES]
    lengths = Counter((_weight(c), len(t)) for c in listed for t in _texts(c) if t is not None)
    room = MOST_BYTES - _ROW_BYTES * len(listed)
    while True:
        limit = _longest_that_fits(lengths, room)
        rows = [_row(case, solved, limit, redact) for case in listed]
        data = htmlsafe_json_dumps(rows, ensure_ascii=False, separators=(",", ":"))
        # A character takes up to six bytes.
        if (size := len(data.encode())) <= MOST_BYTES or not limit:
            break
        room = int(0.9 * min(room, _characters(lengths, limit)) * MOST_BYTES / size)
    return Cases(
        counts=counts_of(listed, solved),
        first=rows[:WITHOUT_SCRIPT],
        data=data,
        left_out=len(cases) - len(listed),
        is_shortened=any(length > _limit(weight, limit) for weight, length in lengths),
    )


def _kind(case: CaseReport, solved: float) -> str:
    if case.baseline_reward is None or case.final_reward is None:
        return "unanswered"
    if case.change:
        return "fixed" if case.change > 0 else "broken"
    return "passing" if case.final_reward >= solved else "failing"


def _texts(case: CaseReport) -> tuple[str | None, ...]:
    after = None if case.final_output == case.baseline_output else case.final_output
    return case.prompt, case.gold, case.baseline_output, after


def _weight(case: CaseReport) -> int:
    return _CHANGED_WEIGHT if case.change else 1


def _limit(weight: int, limit: int) -> int:
    return min(weight * limit, LONGEST_TEXT)


def _characters(lengths: Counter[tuple[int, int]], limit: int) -> int:
    sizes = ((min(n, _limit(w, limit) + _CUT_BYTES), times) for (w, n), times in lengths.items())
    return sum(size * times for size, times in sizes)


def _longest_that_fits(lengths: Counter[tuple[int, int]], room: int) -> int:
    return bisect.bisect(range(1, LONGEST_TEXT + 1), room, key=lambda n: _characters(lengths, n))


def _row(case: CaseReport, solved: float, limit: int, redact: Redactor) -> Row:
    most = _limit(_weight(case), limit)
    scores = f"{words.score(case.baseline_reward)} → {words.score(case.final_reward)}"
    texts = (text and redact(text, most) for text in _texts(case))
    return [_kind(case, solved), redact.line(case.id, _LONGEST_ID), scores, *texts]
