"""A plan, for people."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from agentdescent.cli.terminal import Terminal, one_line


def show_plan(terminal: Terminal, plan: Mapping[str, Any]) -> None:
    reason = f": {plan['score_reason']}" if plan["score_reason"] else ""
    rows = [
        ("target", f"{plan['target'] or '(inline)'} ({plan['kind']})"),
        ("model", _models(plan)),
        ("algorithm", "; ".join([plan["algorithm"], *plan["notes"]])),
        ("columns", _columns(plan["columns"])),
        ("scorer", f"{plan['score']}{reason}"),
        *(("case", _sample(case)) for case in plan["samples"]),
        ("split", _split(plan)),
        ("can confirm", _power(plan["confirmable_gain"])),
        ("budget", _budget(plan)),
    ]
    terminal.table(rows)
    terminal.warn(plan["warnings"])
    for problem in plan["problems"]:
        terminal.line(f"not ready: {problem}", "red")


def _models(plan: Mapping[str, Any]) -> str:
    if plan["reflect"] == plan["agent"]:
        return plan["agent"] or "(none)"
    return f"{plan['agent'] or '(none)'}, with {plan['reflect']} proposing"


def _columns(columns: Mapping[str, Any]) -> str:
    named = {role: name for role, name in columns.items() if name and role != "inputs"}
    named |= {f"{{{variable}}}": name for variable, name in columns["inputs"].items()}
    return ", ".join(f"{role}: {name}" for role, name in named.items())


def _sample(case: Mapping[str, Any]) -> str:
    gold = "" if case["gold"] is None else f" -> {one_line(case['gold'], 30)}"
    return one_line(case["prompt"], 60) + gold


def _split(plan: Mapping[str, Any]) -> str:
    cases, used = plan["cases"], plan["cases_used"]
    gate = f"{cases['gate']} gate" if cases["gate"] else "(which also gate)"
    paid = f", of which the budget pays for {used['test']}" if used["test"] < cases["test"] else ""
    return f"{cases['train']} train{',' * bool(cases['gate'])} {gate}, {cases['test']} sealed{paid}"


def _power(gain: float | None) -> str:
    if gain is None:
        return "next to nothing: the test is too small"
    return f"a gain of about {gain * 100:.0f} points or more"


def _budget(plan: Mapping[str, Any]) -> str:
    if plan["max_calls"] is None:
        return "limited by time only"
    cost = f" and ${plan['max_cost']:.2f}" if plan["max_cost"] else ""
    return f"at most {plan['max_calls']} calls{cost}, {plan['max_concurrency']} at a time"
