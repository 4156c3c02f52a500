"""Print results as a Markdown table, row by row as they come."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean, stdev

# Student's t at 97.5%, by degrees of freedom.
_T = {1: 12.71, 2: 4.30, 3: 3.18, 4: 2.78, 5: 2.57, 7: 2.36, 9: 2.26, 19: 2.09, 39: 2.02, 99: 1.98}


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def mean_and_margin(values: Sequence[float]) -> str:
    """The mean, with the half-width of its 95% interval."""
    if len(values) < 2:
        return f"{fmean(values):.3f}"
    t = _T[max(degrees for degrees in _T if degrees < len(values))]
    return f"{fmean(values):.3f} ± {t * stdev(values) / math.sqrt(len(values)):.3f}"
