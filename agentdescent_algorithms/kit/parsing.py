"""Parse Python that a model wrote, without its warnings reaching the user."""

from __future__ import annotations

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)

_TURN = threading.RLock()
"""Warning filters belong to the process, and solvers and scorers parse on many threads."""


@contextmanager
def quiet_parsing() -> Iterator[None]:
    with _TURN, warnings.catch_warnings(action="ignore"):
        yield
