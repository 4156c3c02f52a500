"""Write the stub that gives type checkers the names which plugins add to `agentdescent`."""

from __future__ import annotations

from importlib.metadata import distribution
from pathlib import Path

import click

STUB = Path(__file__).parents[2] / "agentdescent_core" / "src" / "agentdescent" / "__init__.pyi"
_GROUPS = ("agentdescent.strategies", "agentdescent.policies", "agentdescent.exports")


def stub() -> str:
    points = [p for p in distribution("agentdescent").entry_points if p.group in _GROUPS]
    named = [point for point in points if point.attr]  # A whole module has a stub of its own.
    lines = [
        "# Written by `python -m tools.gen_stubs`, from the entry points.",
        "# ruff: noqa: E501, F403, I001, RUF100",
        "# fmt: off",
        "from agentdescent._public import *",
        *sorted(f"from {point.module} import {point.attr} as {point.name}" for point in named),
        "",
        "__version__: str",
    ]
    return "\n".join(lines) + "\n"


@click.command(help=__doc__)
def main() -> None:
    STUB.write_bytes(stub().encode())


if __name__ == "__main__":
    main()
