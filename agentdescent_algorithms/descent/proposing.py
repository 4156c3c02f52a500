"""Propose from a failure, and keep the least of the proposal that mends it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from agentdescent import Context, Proposal, ProposalContext, Rollout
from agentdescent_algorithms.descent.checking import Check, Finding
from agentdescent_algorithms.descent.credit import Prior
from agentdescent_algorithms.descent.experiment import Factor, Part

AT_ONCE = 2
_SHORT_RUN = 15
_ASKED = "descent asked"
FREE_PROPOSALS = 12
"""So many are made before their share is limited, since a short run has little to test yet."""
LAST_PROPOSAL = 0.75
"""An edit that comes later in the search than this could not be tested."""
EXPECTED_SHARE = 0.025
"""The share of the remaining failures that an edit which mended its own one is expected to mend."""


class CheckedProposals(Part):
    slot = "proposal"

    def on_start(self, ctx: Context) -> None:
        super().on_start(ctx)
        self._asked = Counter[str](ctx.log(_ASKED))
        self._under_way = 0

    def propose(self, ctx: ProposalContext) -> Sequence[Proposal]:
        for failure in ctx.failures:
            if not self.experiment.is_masked or self._worth_asking(ctx, failure):
                ctx.append(_ASKED, failure.task.id)
                self._asked[failure.task.id] += 1
                self._under_way += 1
                try:
                    if (text := ctx.propose(failure)) is not None:
                        self._submit(ctx, failure, text)
                finally:
                    self._under_way -= 1
        return []

    def _worth_asking(self, ctx: ProposalContext, failure: Rollout) -> bool:
        experiment, made = self.experiment, len(ctx.log(_ASKED))
        if self._crowded(ctx) or not experiment.is_open(failure.task.id):
            return False
        factors = experiment.factors()
        if any(self._left_out(factor, failure) for factor in factors):
            return False
        if made < FREE_PROPOSALS or not factors:
            return True
        # A task that has resisted several edits waits ever longer for the next.
        resisted = max(0, self._asked[failure.task.id] - 2)
        in_share = made < FREE_PROPOSALS + experiment.proposing * experiment.rollouts
        in_time = ctx.budget.used < LAST_PROPOSAL or all(f.committed for f in factors)
        return in_share and in_time and ctx.rng.random() < 0.5**resisted

    def _crowded(self, ctx: Context) -> bool:
        """Proposals made at once cannot see each other, and tend to say the same thing."""
        at_once = max(AT_ONCE, self.experiment.proposing * ctx.settings.workers.n_workers)
        rounds = ctx.settings.stopping.rounds
        can_wait = rounds is None or rounds - ctx.round > _SHORT_RUN
        return self._under_way >= at_once and can_wait

    def _left_out(self, factor: Factor, failure: Rollout) -> bool:
        """Whether the mask left out a likely edit that was written for this very task."""
        is_off = (factor.switch in failure.trial.edits) == factor.committed
        is_own = failure.task.id in factor.edit.sources
        return (
            is_own
            and is_off
            and self.experiment.belief(factor.edit).mean > self.experiment.worth(factor.edit)
        )

    def _submit(self, ctx: ProposalContext, failure: Rollout, text: str) -> None:
        check = Check(ctx, failure, self.experiment.state.setdefault("checks", {}))
        for finding in check.findings(ctx.read(text)):
            self._enter(ctx, failure, finding)

    def _enter(self, ctx: ProposalContext, failure: Rollout, finding: Finding) -> None:
        diff, base = finding.diff, finding.builds_on
        seen = failure.candidate if base is None else failure.trial.parent
        tags = self._tags(finding)
        edit = ctx.submit(Proposal(diff=diff, sources=[failure.task.id]), seen)
        if edit is not None and finding.gain <= 0:
            ctx.drop(edit, "it did not help on the case that it was written from")
        elif edit is not None:
            ctx.note(edit, effect=None, **tags)

    def _tags(self, finding: Finding) -> dict[str, Any]:
        """Its prior, and the edit that it stands in for, if any."""
        headroom = 1 - fmean([*self.experiment.recent_rewards(48), 0.5])
        mean, base = EXPECTED_SHARE * headroom * finding.share, finding.builds_on
        if base is None:
            return {"prior": vars(Prior(mean, shared=True))}
        prior = Prior(self.experiment.belief(base).mean + mean, large=0.3)
        return {
            "prior": vars(prior),
            "instead_of": base.tags.get("instead_of", base.topic or base.id),
        }
