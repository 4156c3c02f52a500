from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from agentdescent.cli import options
from agentdescent.cli.running import launch, ready_plan
from agentdescent.cli.terminal import Terminal, with_terminal
from agentdescent.runs.store import Store
from agentdescent.spec.drafting import adjusted
from agentdescent.spec.job import compose
from agentdescent.spec.model import load_spec


@click.command()
@click.argument("spec", type=options.PATH)
@options.detach
@options.algorithm
@options.params
@options.budgets
@options.rounds
@with_terminal
def evolve(terminal: Terminal, spec: Path, detach: bool, **flags: Any) -> int:
    """Run SPEC. The target is read, and never written."""
    job = compose(adjusted(load_spec(spec), **flags))
    terminal.warn(ready_plan(job)["warnings"])
    return launch(terminal, Store(terminal.store).create(job), {}, detach=detach)
