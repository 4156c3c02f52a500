"""How a critique says that a draft needs no more work."""

from __future__ import annotations

import re

_LABELLED = re.compile(r"verdict\b[\W_]*(?:is\b)?([^\n]*\w[^\n]*)", re.I)
_CONTENT = re.compile(
    r"\b(?:correct|right)[\W_]*$|^\W*correct\b(?! (?:the|it|this|that|them)\b)"
    r"|\bnothing needs to change|\bno (?:errors?|mistakes?|changes?)\b",
    re.I,
)
_DOUBT = re.compile(
    r"\b(?:revise|incorrect|wrong|but|except|partly|partially|almost|not)\b|n't", re.I
)


def verdict_form(fault: str) -> str:
    """It names what is judged. Otherwise a small model passes the draft that it has just mended."""
    return f'End with the line "Verdict: REVISE" if {fault}, or else with "Verdict: CORRECT".'


def approves(critique: str) -> bool:
    """By its last verdict, or else its last line. An unclear one asks for a revision."""
    verdicts = _LABELLED.findall(critique)
    verdict = (verdicts[-1] if verdicts else critique.rpartition("\n")[2]).strip()
    return bool(_CONTENT.search(verdict)) and not _DOUBT.search(verdict)
