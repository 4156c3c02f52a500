"""How many calls a plan may take, and is likely to."""

from __future__ import annotations

import math

from agentdescent.allotment import Allotment
from agentdescent.engine.services import Plan


def generous_cap(plan: Plan, calls_per_case: int) -> int | None:
    """A call budget for a spec that sets none, so that `plan` can promise a bound."""
    rounds, split = _rounds(plan), plan.split
    if rounds is None:
        return None
    gate, workers = len(split.gate or split.train), plan.settings.workers.n_workers
    search = max(8 * gate, (rounds + 2) * (4 * workers + 2 * gate))
    return max(search + 2 * len(split.test), 10 * len(split.test)) * calls_per_case


def likely_calls(plan: Plan, sizes: Allotment, calls_per_case: int, cap: int | None) -> int | None:
    """Half the rollouts fail and draw a proposal, and every other round gates a candidate.

    With no limit on rounds, a search that keeps finding failures spends its whole budget.
    """
    rounds = _rounds(plan)
    if rounds is None:
        return cap
    rollouts = rounds * plan.settings.workers.n_workers
    evaluations = sizes.gate * (1 + rounds / 2) + rollouts + 2 * sizes.test
    calls = round(evaluations * calls_per_case + rollouts / 2)
    return calls if cap is None else min(calls, cap)


def _rounds(plan: Plan) -> int | None:
    settings = plan.settings
    rollouts, workers = settings.limits.max_rollouts, settings.workers.n_workers
    limits = [settings.stopping.rounds, rollouts and math.ceil(rollouts / workers)]
    return min((limit for limit in limits if limit is not None), default=None)
