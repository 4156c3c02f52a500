"""The merging systems: adapters that describe the domain to `evolve()`, and own no loop."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentdescent import (
    Candidate,
    Context,
    DefaultPromotion,
    EvolutionResult,
    MergeReport,
    Policies,
    RunWarning,
    SingleHead,
    Task,
    Trial,
    evolve,
)
from agentdescent_router.actors import (
    RouterStrategy,
    cluster_tasks,
    router_propose,
    router_reward,
    router_run,
)
from agentdescent_router.skill import RouterSkill, router_eval
from agentdescent_router.universe import TaskUniverse

Rollout = Callable[[str, Task], str]
Folder = str | os.PathLike[str] | None


def evolve_router(
    universe: TaskUniverse,
    noise: float,
    seed: int,
    rollout: Rollout | None = None,
    cluster: int | None = None,
    **keywords: Any,
) -> EvolutionResult:
    """Learn from every train cluster, or from one. All held-out clusters but the last gate."""
    train, held = cluster_tasks(universe)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RunWarning)  # The callers report accuracy, not a verdict.
        return evolve(
            train if cluster is None else [train[cluster % len(train)]],
            router_reward,
            run=rollout or router_run,
            propose=router_propose(universe.gold, noise, seed),
            strategy=RouterStrategy(),
            gate_tasks=held[:-1],
            test_tasks=held[-1:],
            algorithm="plain",
            seed=seed,
            **keywords,
        )


def held_out_accuracy(universe: TaskUniverse, table: dict[str, str]) -> float:
    return router_eval(RouterSkill(table=table), universe.split()[1])


@dataclass(frozen=True)
class RoundStat:
    round: int
    dev_accuracy: float
    stable_accuracy: float
    committed: int
    fused: int
    discarded: int
    """Edits dropped as stale."""
    conflicts: int
    """Edits that lost to one that contradicts them."""
    oracle_used: int


class _Snapshots(SingleHead):
    """Workers look at the head only every few rounds, so their edits arrive stale."""

    def __init__(self, interval: int) -> None:
        self._interval = interval

    def select(self, ctx: Context, n: int) -> Sequence[Trial]:
        seen = ctx.state.setdefault("snapshots", {})
        for worker in range(n):
            if str(worker) not in seen or (ctx.round + worker) % self._interval == 0:
                seen[str(worker)] = [ctx.head.id, ctx.archive.version]
        snapshots = (seen[str(worker)] for worker in range(n))
        return [Trial(ctx.archive[head], as_of=version) for head, version in snapshots]


class _Recorder(DefaultPromotion):
    """The plain promotion rule, which also notes how each round went."""

    def __init__(self, universe: TaskUniverse) -> None:
        super().__init__()
        self._universe = universe
        self.stats: list[RoundStat] = []

    def on_start(self, ctx: Context) -> None:
        super().on_start(ctx)
        self.stats = [RoundStat(**stat) for stat in ctx.log("router")]

    def observe(self, reports: Sequence[MergeReport]) -> Candidate | None:
        ctx, promoted = self.ctx, super().observe(reports)
        reasons = [edit.reason for edit in ctx.edits[ctx.state.get("edits_seen", 0) :]]
        ctx.state["edits_seen"] = len(ctx.edits)
        stat = RoundStat(
            round=ctx.round,
            dev_accuracy=held_out_accuracy(self._universe, dict(ctx.head.state)),
            stable_accuracy=held_out_accuracy(
                self._universe, dict((promoted or ctx.archive.stable).state)
            ),
            committed=sum(report.committed for report in reports),
            fused=sum(report.committed and len(report.edits) > 1 for report in reports),
            discarded=sum(reason.startswith(("stale", "all-stale")) for reason in reasons),
            conflicts=sum(reason.startswith("conflict") for reason in reasons),
            oracle_used=0,  # A skill merges on the gate alone.
        )
        self.stats.append(stat)
        ctx.append("router", vars(stat))
        return promoted


@dataclass
class AgentDescent:
    """Workers in rounds, merged into one table. After `run`, `result` is the engine's own."""

    repo_path: Folder
    universe: TaskUniverse
    n_workers: int = 6
    noise: float = 0.15
    refresh_interval: int = 2
    seed: int = 0
    rollout: Rollout | None = None
    result: EvolutionResult | None = field(default=None, init=False)

    def run(self, rounds: int = 40) -> list[RoundStat]:
        recorder = _Recorder(self.universe)
        self.result = evolve_router(
            self.universe,
            self.noise,
            self.seed,
            self.rollout,
            policies=Policies(
                selection=_Snapshots(max(1, self.refresh_interval)), promotion=recorder
            ),
            repo_path=self.repo_path,
            n_workers=self.n_workers,
            rounds=rounds,
        )
        return recorder.stats


@dataclass(frozen=True)
class AsyncConfig:
    n_workers: int = 6
    noise: float = 0.15
    target_accuracy: float = 0.98
    max_seconds: float = 20.0
    seed: int = 0


@dataclass(frozen=True)
class AsyncStats:
    rollouts: int
    commits: int
    final_dev_accuracy: float
    wallclock: float
    error: str | None


@dataclass
class AsyncAgentDescent:
    """The same with no round barrier, until the target accuracy or the time limit."""

    repo_path: Folder
    universe: TaskUniverse
    config: AsyncConfig = field(default_factory=AsyncConfig)
    rollout: Rollout | None = None

    def run(self) -> AsyncStats:
        config = self.config
        result = evolve_router(
            self.universe,
            config.noise,
            config.seed,
            self.rollout,
            repo_path=self.repo_path,
            asynchronous=True,
            n_workers=config.n_workers,
            target_reward=config.target_accuracy,
            max_seconds=config.max_seconds,
        )
        return AsyncStats(
            rollouts=result.usage.rollouts,
            commits=result.outcomes().get("committed", 0),
            final_dev_accuracy=held_out_accuracy(self.universe, result.state),
            wallclock=result.usage.seconds,
            error=result.error,
        )
