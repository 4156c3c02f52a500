"""`f1`: token overlap, as SQuAD defines it."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Sequence

from agentdescent import Scorer, Task
from agentdescent_scorers.golds import are_labels, first_unusable, gold_of, golds_of, share
from agentdescent_scorers.strings import exact

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(a|an|the)\b")
# Up to 12 words with a letter among them, and none of the signs that code is made of.
_SHORT_ANSWER = re.compile(r"(?=.*[^\W\d])(?:[^\s=<>{}\[\]*;|\\_]++ *+){1,12}")


def f1(task: Task, output: str) -> float:
    expected, given = _tokens(gold_of(task)), _tokens(output)
    if not expected:  # A gold such as `] )` would otherwise equal any other punctuation.
        return exact(task, output)
    return 2 * (expected & given).total() / (expected.total() + given.total())


def _tokens(text: str) -> Counter[str]:
    return Counter(_ARTICLE.sub(" ", text.casefold().translate(_NO_PUNCTUATION)).split())


def _suits(tasks: Sequence[Task]) -> str | None:
    golds = golds_of(tasks)
    has_phrases = share(lambda gold: " " in gold, golds) >= 0.2
    if has_phrases and share(_SHORT_ANSWER.fullmatch, golds) >= 0.7 and not are_labels(tasks):
        return "the golds are short free-text answers, where a near miss deserves some credit"
    return None


def _warns(tasks: Sequence[Task]) -> str | None:
    if are_labels(tasks):
        return "The golds are labels: a wrong label that shares a word gets credit. Use exact."
    return first_unusable(gold_of, tasks)


F1 = Scorer(
    "f1", "The overlap of the output's words and the gold's", f1, _suits, rank=10, warns=_warns
)
