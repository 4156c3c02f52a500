"""Further rules for the policy slots, and ways to share work."""

from agentdescent_rules.merging import ReflectiveFusion, ReflectiveStaleness, reflective_merge
from agentdescent_rules.sampling import DifficultyWeighted
from agentdescent_rules.selection import MCTS, Archive, Beam, ParetoFrontier
from agentdescent_rules.sharing import ClusterParallel, TensorParallel

AGENTDESCENT_API = 1

__all__ = [
    "MCTS",
    "Archive",
    "Beam",
    "ClusterParallel",
    "DifficultyWeighted",
    "ParetoFrontier",
    "ReflectiveFusion",
    "ReflectiveStaleness",
    "TensorParallel",
    "reflective_merge",
]
