"""Recognise a reply that only repeats the request, as models too small to reflect do."""

from __future__ import annotations

import re

from agentdescent import UnusableReply, gold_text
from agentdescent_reflection.failure import Failure
from agentdescent_reflection.wording import own_words

_MOSTLY = 0.8
_TAG = re.compile(r"</?\w+>")


def refuse_echo(proposal: str, failure: Failure, form: str) -> None:
    """Raise `UnusableReply` unless the proposal says something of its own."""
    if reason := _fault(proposal, failure, form):
        shown = " ".join(proposal.split())[:60]
        raise UnusableReply(f"The reflecting model's reply {reason}: {shown!r}")


def _fault(proposal: str, failure: Failure, form: str) -> str | None:
    words = _words(proposal)
    if not words:
        return "holds no words"
    answers = {
        "the expected answer": [gold_text(failure.task) or ""],
        "the output": [failure.output],
        "a label": failure.brief.allowed_answers,
        "the score": [f"{failure.reward:.3g}"],
        "the current text": [failure.rendered],
    }
    for name, texts in answers.items():
        if any(words == _words(text) for text in texts):
            return f"only repeats {name}"
    if _is_run_of(words, _words(failure.task.prompt)):
        return "only repeats the input"
    return "only repeats the request" if _is_taken_from(words, _words(own_words(form))) else None


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _TAG.sub(" ", text).casefold())


def _is_run_of(words: list[str], source: list[str]) -> bool:
    return f" {' '.join(words)} " in f" {' '.join(source)} "


def _is_taken_from(words: list[str], source: list[str]) -> bool:
    """Echoes are seldom exact, so most of the word triples suffice."""
    triples = _triples(words)
    if not triples:
        return _is_run_of(words, source)
    return len(triples & _triples(source)) >= _MOSTLY * len(triples)


def _triples(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(words, words[1:], words[2:], strict=False))
