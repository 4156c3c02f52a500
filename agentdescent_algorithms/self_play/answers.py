"""The final answer in a reply, and the one that most replies agree on."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction

from agentdescent.toolkit import normalise
from agentdescent_algorithms.kit.replies import tagged

ASK_FOR_ANSWER = 'End your reply with a line that starts with "Answer:".'

_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}")
_LABELLED = re.compile(
    r"\banswer(?:[ \t*]*:| is\b:?)[\s*]*(?:```\w*\s+|(?:\\\[|\$\$)\s+)?(\S.*)", re.I
)
_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+|/[1-9]\d*)?")
_LONGEST_NUMBER = 100


def marked_answer(reply: str) -> str | None:
    """One that the reply marks as its answer: in tags, in a box, or after a label."""
    text = tagged(reply, "answer")
    marked = _BOXED.findall(text or reply) or _LABELLED.findall(text or reply) or [text or ""]
    return str(marked[-1]).strip().strip("*`").strip() or None


def final_answer(reply: str) -> str:
    """The marked answer, or else the last line."""
    lines = [line for line in reply.splitlines() if line.strip("` \t")]
    return marked_answer(reply) or (lines[-1].strip() if lines else "")


def canonical(answer: str) -> str:
    """Equal for answers that differ only in layout, or in the words around a single number."""
    text = re.sub(r"\\d?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", answer).replace("$", "")
    numbers = _NUMBER.findall(text := text.rpartition("=")[2])
    is_formula = re.search(r"[\^+*<>√π]|\\[a-z]{2}(?!xt)|\d[a-z]\b", text)
    if len(numbers) == 1 and len(numbers[0]) <= _LONGEST_NUMBER and not is_formula:
        return str(Fraction(numbers[0].replace(",", "")))
    return normalise(text)


def majority(answers: Sequence[str]) -> tuple[str, float]:
    """The commonest answer, the earliest on a tie, and its share. A blank one is no vote."""
    votes = Counter(filter(None, answers)).most_common(1)
    return (votes[0][0], votes[0][1] / len(answers)) if votes else ("", 0.0)
