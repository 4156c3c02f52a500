"""Read a score and a reason out of a judge's reply."""

from __future__ import annotations

import re
from collections.abc import Iterator

from agentdescent.toolkit import as_text, json_objects, strip_fence

_NUMBER = r"(?:\d+(?:[.,]\d+)?|\.\d+)"
# A range such as `0-1` is an echo of the request, not a score.
_VALUE = (
    rf"(?P<value>-?(?>{_NUMBER}))(?!\s*(?:-|to)\s*\d)"
    rf"(?:\s*(?P<percent>%)|\s*(?:/|out of)\s*(?P<best>{_NUMBER}))?"
)
_LABEL = r"(?:(?:final|overall) )?(?:score|rating|grade)(?: \([^()\n]*\))?"
_FLAGS = re.IGNORECASE | re.MULTILINE
_SCORE_LINE = re.compile(rf"^[ \t#*-]*{_LABEL}[\s*]*[:=][\s*\[<`]*{_VALUE}[*\]>`]*", _FLAGS)
_LOOSE_SCORES = (
    re.compile(rf"\b{_LABEL}[\"'* ]*(?:[:=>]|is|of)?[\s\"'*]*{_VALUE}", _FLAGS),
    re.compile(rf"^[ \t*\[]*{_VALUE}[ \t\r*.\]]*$", _FLAGS),
)
_REASON_FIELDS = ("reason", "reasoning", "feedback", "explanation", "rationale")


def read_grade(reply: str) -> tuple[float, str] | None:
    """The form that was asked for wins, and then the last score: a reason may quote others."""
    reply = strip_fence(reply)
    if not _SCORE_LINE.search(reply) and (objects := list(_objects_with_score(reply))):
        return _from_fields(objects[-1])
    for pattern in (_SCORE_LINE, *_LOOSE_SCORES):
        if matches := list(pattern.finditer(reply)):
            last = matches[-1]
            rest = reply[: last.start()] + reply[last.end() :] if pattern is _SCORE_LINE else reply
            return _grade(last, re.sub(r"(?i)\A\W*reason[*:]+", "", rest))
    return None


def _objects_with_score(reply: str) -> Iterator[dict[str, object]]:
    for found in json_objects(reply):
        fields = {name.casefold(): value for name, value in found.items()}
        if "score" in fields:
            yield fields


def _from_fields(fields: dict[str, object]) -> tuple[float, str] | None:
    value = re.fullmatch(_VALUE, as_text(fields["score"]).strip())
    reason = next((as_text(fields[name]) for name in _REASON_FIELDS if fields.get(name)), "")
    return _grade(value, reason) if value else None


def _grade(found: re.Match[str], reason: str) -> tuple[float, str] | None:
    """A bare 7 is no grade: its scale would be a guess."""
    value = float(found["value"].replace(",", "."))
    best = 100.0 if found["percent"] else float((found["best"] or "1").replace(",", "."))
    return (value / best, reason.strip()) if best > 0 and 0 <= value <= best else None
