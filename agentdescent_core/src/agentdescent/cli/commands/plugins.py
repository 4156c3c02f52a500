from __future__ import annotations

import click

from agentdescent.cli.terminal import Terminal, with_terminal
from agentdescent.plugins.registry import registry


@click.command()
@with_terminal
def plugins(terminal: Terminal) -> None:
    """List every plugin found, with its package and version, or why it did not load."""
    found = [
        {"hook": entry.hook, "name": entry.name, **vars(entry.origin), "error": entry.error}
        for entry in registry().entries()
    ]

    def show() -> None:
        rows = [
            (p["hook"], p["name"], f"{p['package']} {p['version']}", p["error"] or p["target"])
            for p in found
        ]
        terminal.table(rows, ["hook", "name", "package", "from, or why it did not load"])

    terminal.emit({"plugins": found}, show)
