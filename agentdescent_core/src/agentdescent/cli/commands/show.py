from __future__ import annotations

import sys

import click

from agentdescent.cli.running import report
from agentdescent.cli.terminal import Terminal, visible, with_terminal
from agentdescent.errors import InputError
from agentdescent.runs.reports import standing
from agentdescent.runs.store import Store


@click.command()
@click.argument("run_id")
@click.option("--no-diff", is_flag=True, help="Leave the diff out.")
@click.option("--plain", is_flag=True, help="Print only the resulting text.")
@with_terminal
def show(terminal: Terminal, run_id: str, no_diff: bool, plain: bool) -> None:
    """Show a run's diff, edits and verdict."""
    run = Store(terminal.store).get(run_id)
    if not plain or terminal.as_json:
        report(terminal, run, diff=not no_diff)
        return
    _, result = standing(run)
    if result is None:
        raise InputError(f"Run {run_id} has no result yet.")
    # Into a file or a pipe the text goes byte for byte.
    text = visible(result.rendered) if sys.stdout.isatty() else result.rendered
    click.echo(text.encode(errors="replace"), nl=False)
