"""The skill_dir kind: improve a skill folder, run in a fresh workspace."""

AGENTDESCENT_API = 1
