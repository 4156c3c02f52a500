"""Turn proposals into screened, pending edits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from agentdescent.candidates import Candidate, Edit, MergeReport, Proposal
from agentdescent.diffs import Diff
from agentdescent.engine.drafting import Drafter, changes_in
from agentdescent.engine.pool import Pool
from agentdescent.engine.screen import Refusal, Screen
from agentdescent.errors import EditConflict
from agentdescent.patches import Patch


@dataclass(frozen=True)
class Origin:
    """Where a proposal comes from."""

    seen: Candidate
    """What its author saw: an archived candidate, or a trial of one."""
    version: int
    follows_head: bool
    author: str = "policy"
    sources: Sequence[str] = ()
    keys: frozenset[str] | None = None
    """The only keys that its author may edit, if limited."""

    @property
    def parent(self) -> Candidate:
        return next(c for c in _ancestry(self.seen) if c.id is not None)


def _ancestry(candidate: Candidate) -> Sequence[Candidate]:
    return [candidate] if candidate.id is not None else candidate.lineage()


class Intake:
    def __init__(
        self, drafter: Drafter, screen: Screen, pool: Pool, train_ids: frozenset[str], target: str
    ) -> None:
        self._drafter, self._screen, self._pool = drafter, screen, pool
        self._train_ids, self._target = train_ids, target
        self.refusals: list[MergeReport] = []
        """Those that the aggregator has not yet reported."""

    def read(self, text: str, origin: Origin) -> Diff | None:
        """The strategy's reading of a text. If it refuses one, that is recorded."""
        strategy, state = self._drafter.strategy, dict(origin.seen.state)
        diff = strategy.to_diff(state, text, origin.author, origin.version, self._target)
        why_not = getattr(strategy, "why_not", None)
        if diff is None and why_not and (reason := why_not(state, text)):
            edit = self._edit(Proposal(text), Diff.of(), origin, text)
            self._refuse(edit, Refusal("refused", reason))
        return diff

    def submit(self, proposal: Proposal, origin: Origin) -> Edit | None:
        """The pending edit, or `None` if it is refused, repeats one or changes nothing."""
        diff = proposal.diff or self.read(proposal.text, origin)
        if diff is None:
            return None
        changes = changes_in(origin.seen.state, diff)
        edit = self._edit(proposal, diff, origin, self._describe(changes) or proposal.text)
        try:
            edit.diff = self._drafter.carry(diff, origin.seen.state, edit.parent.state)
            draft = self._drafter.draft(edit.parent, [edit])
        except EditConflict as conflict:
            return self._refuse(edit, Refusal("refused", str(conflict)))
        # A copy that carries tags is wanted: that is how a candidate moves to another island.
        if (draft.state == edit.parent.state and not proposal.tags) or self._is_pending(edit):
            return None
        refusal = (
            _outside(diff, origin.keys)
            or self._screen.size_refusal(diff, changes)
            or self._screen.candidate_refusal(draft)
            or self._leak(edit, changes, proposal.examples)
        )
        if refusal:
            return self._refuse(edit, refusal)
        self._pool.add(edit)
        return edit

    def _edit(self, proposal: Proposal, diff: Diff, origin: Origin, text: str) -> Edit:
        return Edit(
            id=len(self._pool.all),
            diff=diff,
            text=text,
            parent=origin.parent,
            base_version=origin.version,
            follows_head=origin.follows_head,
            sources=tuple(proposal.sources or origin.sources),
            topic=proposal.topic,
            tags=dict(proposal.tags),
        )

    def _describe(self, changes: Sequence[Patch]) -> str:
        named = hasattr(self._drafter.strategy, "files") or hasattr(self._drafter.strategy, "keys")
        return "\n".join(f"{change.key}: {change}" if named else str(change) for change in changes)

    def _is_pending(self, edit: Edit) -> bool:
        change = (edit.ops, edit.diff.patches, edit.tags)
        return any(
            other.parent is edit.parent and (other.ops, other.diff.patches, other.tags) == change
            for other in self._pool.pending.values()
        )

    def _leak(self, edit: Edit, changes: Sequence[Patch], examples: bool) -> Refusal | None:
        quoted = [task.id for task in self._screen.quoted_cases(changes)]
        if quoted and not (examples and self._train_ids.issuperset(quoted)):
            return Refusal("refused", "it quotes a case together with its answer")
        edit.sources = tuple(dict.fromkeys([*edit.sources, *quoted]))
        return None

    def _refuse(self, edit: Edit, refusal: Refusal) -> Edit | None:
        edit.status, edit.reason = "dropped", f"{refusal.category}: {refusal.reason}"
        self._pool.add(edit)
        self.refusals.append(MergeReport(refusal.category, refusal.reason, [edit]))
        return None


def _outside(diff: Diff, keys: frozenset[str] | None) -> Refusal | None:
    if keys is None or diff.keys <= keys:
        return None
    return Refusal("refused", f"{min(diff.keys - keys)} belongs to another worker")
