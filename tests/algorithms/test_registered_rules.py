"""A card's rule that has a public name works in other cards, with its plain defaults."""

from pathlib import Path

import pytest

import agentdescent
from support import toys

RULES = [
    *("Apart", "Batches", "BestOnGate", "DiscardStale", "OwnParent", "Ungated"),
    *("GepaFront", "GepaMinibatch", "GepaReflection", "SkillOptGate"),
]


@pytest.mark.parametrize("card", ["plain", "descent", "gepa"])
@pytest.mark.parametrize("name", RULES)
def test_it_learns_in_another_card(name, card):
    rule = getattr(agentdescent, name)()
    result = toys.learn(toys.tickets(30), algorithm=card, policies={rule.slot: rule}, rounds=12)
    assert result.error is None
    assert result.final_reward > 0.8


def test_the_manual_describes_each():
    page = (Path(__file__).parents[2] / "docs" / "policies.md").read_text(encoding="utf-8")
    assert [name for name in RULES if f"`{name}" not in page] == []
