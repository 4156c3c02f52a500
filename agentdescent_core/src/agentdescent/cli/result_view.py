"""A run's result, for people."""

from __future__ import annotations

from collections.abc import Sequence

from agentdescent.cli.terminal import Terminal, dollars, one_line
from agentdescent.result import CaseReport, EditReport, EvolutionResult
from agentdescent.runs.progress import calls_in_words
from agentdescent.stats import cases_to_settle

MOST_DROPPED = 8
MOST_CASES = 3
_VERDICT_STYLES = {"improved": "bold green", "worse": "bold red"}


def show_result(terminal: Terminal, result: EvolutionResult, diff: str) -> None:
    terminal.diff(diff)
    if result.edits:
        _show_edits(terminal, result.edits)
    if result.verdict in ("unconfirmed", "worse"):
        _show_cases(terminal, result.cases)
    terminal.line(verdict_sentence(result), _VERDICT_STYLES.get(result.verdict, "bold"))
    if result.flip_rate is not None:
        terminal.line(f"On {result.flip_rate:.0%} of cases, the start's samples scored unequally.")
    for name, value in result.measures.items():
        shown = f"{value:.3f}" if isinstance(value, float) else one_line(value, 200)
        terminal.line(f"{name.replace('_', ' ')}: {shown} (the card's own measure, not held out)")
    terminal.line(_spending(result))
    terminal.warn(result.warnings)


def verdict_sentence(result: EvolutionResult) -> str:
    before, after = result.baseline_reward, result.final_reward
    if before is None or after is None or result.interval is None:
        kept = "no edit has been kept, and " if result.verdict == "unchanged" else ""
        return f"{result.verdict}: {kept}the sealed test was not scored."
    on = f"on {len(result.cases)} sealed cases"
    if result.verdict == "unchanged":
        return f"unchanged: the result is the start, which scores {before:.3f} {on}."
    low, high = result.interval
    changes = [case.change for case in result.cases]
    fixed, broken = sum(c > 0 for c in changes), sum(c < 0 for c in changes)
    sentence = (
        f"{result.verdict}: {before:.3f} -> {after:.3f} {on} "
        f"(95% interval {low:+.3f} to {high:+.3f}; {fixed} fixed, {broken} broken)."
    )
    more = cases_to_settle(changes) if result.verdict == "unconfirmed" else None
    return f"{sentence} About {more} fresh cases would settle it." if more else sentence


def _spending(result: EvolutionResult) -> str:
    usage = result.usage
    tokens = usage.input_tokens + usage.output_tokens
    parts = [
        calls_in_words(usage.calls) + f" ({usage.failed_calls} failed)" * bool(usage.failed_calls),
        *([f"{tokens:,} tokens"] if tokens else []),
        *([dollars(usage.cost)] if usage.cost is not None else []),
        f"{usage.seconds:.1f} s",
    ]
    return f"{', '.join(parts)}; stop reason: {result.stop_reason}"


def _show_edits(terminal: Terminal, edits: Sequence[EditReport]) -> None:
    shown = edits[: sum(edit.kept for edit in edits) + MOST_DROPPED]
    rows = [
        (
            _fate(edit),
            "" if edit.effect is None else f"{edit.effect:+.2f}",
            one_line(edit.text, 60),
            one_line(edit.reason, 90),
        )
        for edit in shown
    ]
    terminal.table(rows, ["", "effect", "edit", "why"])
    if len(shown) < len(edits):
        terminal.line(f"and {len(edits) - len(shown)} more not kept; --json lists them all")
    terminal.line()


def _fate(edit: EditReport) -> str:
    if edit.kept:
        return "kept"
    return "undecided" if edit.reason.startswith("undecided") else "dropped"


def _show_cases(terminal: Terminal, cases: Sequence[CaseReport]) -> None:
    fixed = [("fixed", case) for case in cases if case.change > 0][:MOST_CASES]
    broken = [("broken", case) for case in cases if case.change < 0][:MOST_CASES]
    rows = [
        (what, *(one_line(text, 40) for text in (c.prompt, c.baseline_output, c.final_output)))
        for what, c in [*fixed, *broken]
    ]
    if rows:
        terminal.table(rows, ["", "sealed case", "before", "after"])
        terminal.line()
