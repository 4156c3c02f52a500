"""Open the sealed test, and say what it shows."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from agentdescent.candidates import Candidate
from agentdescent.engine.budget import PURPOSE, Purpose
from agentdescent.engine.evaluator import Question
from agentdescent.engine.services import Services
from agentdescent.engine.stops import OutOfBudget
from agentdescent.result import CaseReport, Verdict
from agentdescent.stats import LEVEL, paired_interval
from agentdescent.tasks import Task, gold_text


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    baseline: float | None = None
    final: float | None = None
    interval: tuple[float, float] | None = None
    cases: Sequence[CaseReport] = ()
    warnings: list[str] = field(default_factory=list)


def unmeasured(start: Candidate, final: Candidate, *warnings: str) -> Finding:
    return Finding("unchanged" if final.key == start.key else "unconfirmed", warnings=[*warnings])


def open_test(run: Services, final: Candidate) -> Finding:
    start, looks = run.archive[0], run.progress.looks
    changed = final.key != start.key
    if changed and final.key not in looks:
        looks.append(final.key)
        run.checkpoint()
    run.observer.on_note("scoring the sealed test")
    cases = _score(run, start, final)
    run.checkpoint()

    scored = [c for c in cases if c.baseline_reward is not None and c.final_reward is not None]
    if not scored:
        return unmeasured(start, final, "No sealed case could be scored, so nothing was measured.")
    baseline = fmean(case.baseline_reward or 0.0 for case in scored)
    reward = fmean(case.final_reward or 0.0 for case in scored)
    warnings = []
    if len(scored) < len(cases):
        warnings.append(
            f"{len(cases) - len(scored)} sealed cases got no answer, and are in neither reward."
        )
    if not changed:
        return Finding("unchanged", baseline, reward, (0.0, 0.0), cases, warnings)

    level = LEVEL / 2 ** looks.index(final.key)
    if level < LEVEL:
        warnings.append(f"The test had been opened before, so it is held to {level:.2%}, not 5%.")
    low, high = _interval(cases, scored, level)
    if run.gate.saw_test:
        low = min(low, 0.0)
        warnings.append(
            "There were too few train cases to gate on, so the held-out ones took part in a "
            "decision, and cannot confirm it. Add cases."
        )
    verdict: Verdict = "improved" if low > 0 else "worse" if high < 0 else "unconfirmed"
    return Finding(verdict, baseline, reward, (low, high), cases, warnings)


def _interval(
    cases: Sequence[CaseReport], scored: Sequence[CaseReport], level: float
) -> tuple[float, float]:
    """The lower end supposes that every case that only the result failed to answer was lost."""
    changes = [case.change for case in scored]
    low, high = paired_interval(changes, level)
    lost = [-c.baseline_reward for c in cases if c.final_reward is None and c.baseline_reward]
    return (min(low, paired_interval([*changes, *lost], level)[0]) if lost else low), high


def _score(run: Services, start: Candidate, final: Candidate) -> list[CaseReport]:
    PURPOSE.set(Purpose.TEST)
    gate, evaluator = run.gate, run.evaluator
    with contextlib.suppress(OutOfBudget):
        cases = gate.affordable([start, final], gate.test)
        evaluator.run([q for task in cases for q in gate.questions([start, final], task)])

    def report(task: Task) -> CaseReport:
        outputs = (evaluator.rollout(Question(c, task)).output for c in (start, final))
        rewards = (gate.reward(start, task), gate.reward(final, task))
        return CaseReport(
            task.id, task.prompt, gold_text(task), next(outputs), next(outputs), *rewards
        )

    reached = (
        t for t in gate.test if all(map(evaluator.attempted, gate.questions([start, final], t)))
    )
    return [report(task) for task in reached]
