"""Start a run from the command line, and report on one."""

from __future__ import annotations

from agentdescent.cli.progress import progress_display
from agentdescent.cli.result_view import show_result
from agentdescent.cli.terminal import Terminal
from agentdescent.errors import InputError
from agentdescent.runs import Store, StoredRun
from agentdescent.spec.job import Job
from agentdescent.spec.preview import preview


def ready_plan(job: Job) -> dict[str, object]:
    """The job's plan, or a refusal before anything is stored or spent."""
    plan = preview(job)
    if plan["problems"]:
        raise InputError("\n".join(plan["problems"]))
    return plan


def start(terminal: Terminal, job: Job) -> StoredRun:
    run = Store(terminal.store).create(job)
    cap = job.plan.settings.limits.call_cap
    terminal.line(f"run {run.id}")
    with progress_display(terminal.side, cap[0] if cap else None) as display:
        run.drive(job, [display])
    return run


def report(terminal: Terminal, run: StoredRun, *, diff: bool = True) -> int:
    """Show a run. The exit code is 1 if it failed or was cancelled."""
    summary, result = run.summary(), run.result()

    def show() -> None:
        if result is None:
            terminal.line(f"Run {run.id} has no result yet.")
            return
        show_result(terminal, result, diff=diff)
        if result.rendered != result.initial:
            store = f" --store {terminal.store}" if terminal.store else ""
            command = f"agentdescent show {run.id} --plain{store}"
            terminal.line(f"Your files are unchanged. For the result's text: {command}")

    terminal.emit(summary, show)
    return int(summary["state"] in ("failed", "cancelled"))
