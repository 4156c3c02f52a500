"""The skill_dir kind: improve a skill folder, run in a fresh workspace."""

from agentdescent_workspaces.runner import tree_runner
from agentdescent_workspaces.skill_dir import SKILL_DIR

AGENTDESCENT_API = 1

__all__ = ["SKILL_DIR", "tree_runner"]
