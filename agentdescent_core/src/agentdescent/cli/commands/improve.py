from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from agentdescent.cli import options
from agentdescent.cli.plan_view import show_plan
from agentdescent.cli.running import ready_plan, report, start
from agentdescent.cli.terminal import Terminal, with_terminal
from agentdescent.errors import InputError
from agentdescent.spec.drafting import Wishes, draft_spec
from agentdescent.spec.job import compose


@click.command()
@click.argument("path", type=options.PATH)
@click.argument("cases", type=options.PATH)
@click.option("--yes", "-y", is_flag=True, help="Start without asking.")
@options.budgets
@options.algorithm
@options.drafting
@with_terminal
def improve(terminal: Terminal, path: Path, cases: Path, yes: bool, **flags: Any) -> int:
    """Improve the prompt or skill at PATH against CASES: plan, ask, run and show the result."""
    budgets = {name: flags.pop(name) for name in options.BUDGETS}
    job = compose(draft_spec(path, cases, Wishes(**flags, budgets=budgets), Path.cwd()))
    show_plan(terminal, ready_plan(job))
    if not yes and not _confirmed():
        raise InputError("Not started, and nothing was spent. Pass --yes to start without asking.")
    terminal.line()
    return report(terminal, start(terminal, job))


def _confirmed() -> bool:
    try:
        return click.confirm("Start?", err=True)
    except click.Abort:
        return False
