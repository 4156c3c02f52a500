"""Count the looks at a result, over its run and the later tests of it on fresh cases."""

from __future__ import annotations

from agentdescent.engine.journal_facts import own_looks
from agentdescent.runs.store import StoredRun


def all_looks(run: StoredRun) -> int:
    return looks_elsewhere(run) + own_looks(run.folder)


def looks_elsewhere(run: StoredRun) -> int:
    """Those that other runs have made, whether before this one began or since."""
    before: int = run.spec().evolve.get("earlier_looks", 0)
    if (confirmed := run.origin().confirms) is None:
        return before + sum(map(_looks_of_test, run.confirmations()))
    tested = StoredRun(run.folder.with_name(confirmed))
    return max(before, all_looks(tested) - _looks_of_test(run)) if tested.is_listed else before


def _looks_of_test(test: StoredRun) -> int:
    """One that was deleted, or has not been opened yet, keeps its place."""
    return max(1, own_looks(test.folder))
