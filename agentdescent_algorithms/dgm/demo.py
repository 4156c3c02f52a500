"""The offline demo. A child that only improves its editing tool is kept, and builds on that."""

from __future__ import annotations

from pathlib import Path

from agentdescent_algorithms.self_editing import bug_fixing


def write_demo(folder: Path) -> Path:
    return bug_fixing.write_demo(folder, "dgm", iterations=3)
