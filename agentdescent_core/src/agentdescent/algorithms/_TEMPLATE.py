"""my_method: the plain rules, with a gate that asks for a clear gain.

A card is a set of overrides. Each slot that it leaves out keeps the plain rule.
"""

from __future__ import annotations

from typing import Any

from agentdescent import (
    AcceptanceContext,
    AcceptDecision,
    Algorithm,
    BuildContext,
    Overrides,
    Param,
)

AGENTDESCENT_API = 1


class ClearGain:
    """Commit a candidate only if it beats its parent by a margin."""

    slot = "acceptance"

    def __init__(self, margin: float) -> None:
        self.margin = margin

    def accept(self, ctx: AcceptanceContext) -> AcceptDecision:
        # The context runs both on the gate cases. Its calls are cached, and charged to the budget.
        gain = ctx.compare(ctx.candidate).gain
        # A rule's attributes are lost when a run resumes. What it learns goes in ctx.state.
        ctx.state["largest_gain"] = max(gain, ctx.state.get("largest_gain", 0.0))
        ctx.report(largest_gain=ctx.state["largest_gain"])
        return AcceptDecision(gain > self.margin, detail=f"{gain:+.3f} on the gate", gain=gain)


def build(ctx: BuildContext, params: dict[str, Any]) -> Overrides:
    """Called for each run, and by `plan`, so it makes new rules and calls no model."""
    return Overrides(
        policies={"acceptance": ClearGain(params["margin"])},
        knobs={"patience": 8},  # Defaults for evolve(). The user's own settings win.
    )


ALGORITHM = Algorithm(
    name="my_method",
    summary="The plain rules, but an edit must gain by a margin.",
    params=[
        Param("margin", float, 0.02, "The gain in mean reward to beat.", minimum=0, maximum=1),
    ],
    build=build,
    # For a published method: cite it, and say what this card keeps of it and what it leaves out.
    fidelity="preset",
    source="No paper",
    kept="One head, and a proposal for each failure.",
    lost="The plain gate's early stop.",
)
