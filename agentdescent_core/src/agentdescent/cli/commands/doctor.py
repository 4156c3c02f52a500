from __future__ import annotations

import click

from agentdescent import __version__
from agentdescent.checkup import checkup
from agentdescent.cli.terminal import Terminal, with_terminal


@click.command()
@with_terminal
def doctor(terminal: Terminal) -> int:
    """Report what this machine has. It exits 1 only if no run could work."""
    required, optional = checkup(terminal.store)
    ok = all(check.ok for check in required)

    def show() -> None:
        terminal.line(f"AgentDescent {__version__}")
        marks = [*((c, "FAILED") for c in required), *((c, "--") for c in optional)]
        terminal.table((("ok" if c.ok else mark), c.name, c.detail) for c, mark in marks)

    checks = [vars(check) for check in (*required, *optional)]
    terminal.emit({"ok": ok, "version": __version__, "checks": checks}, show)
    return int(not ok)
