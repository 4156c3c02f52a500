"""Edits that need no model: the list of labels, the output format and worked examples."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from agentdescent import Task, as_text, gold_text, labels_of, normalise

FEW_EXAMPLES = 3
MOST_EXAMPLES = 20
EXAMPLES_CHARS = 2000
SHORT_PHRASE_WORDS = 6
SHORT_LINE_CHARS = 80
MOST_KEYS = 30

# One odd gold should not hide the format that all the others share.
_NEARLY_ALL = 0.9
# Counted as extra words, so that a bare keyword does not beat a whole sentence.
_FRAGMENT_PENALTY = 5
_PLACEHOLDER = re.compile(r"\{[^\W\d]\w*\}")
_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")
_ENDS_IN_NUMBER = re.compile(rf"(?s).*\S.*\n[^\n]{{0,20}}?{_NUMBER.pattern}\.?")
_OPTION = re.compile(r"\([A-Za-z]\)|[A-Z]\)?")
_STEP_BY_STEP = "Work it out step by step, then end your reply with the final number, in digits."


@dataclass(frozen=True)
class Starter:
    """A block to append to a prompt. `sources` holds the ids of the cases that it quotes."""

    topic: str
    text: str
    sources: tuple[str, ...] = ()


def starter_edits(prompt: str, train: Sequence[Task]) -> list[Starter]:
    """Topics in the order to try them. Those of one topic are alternatives, the best first."""
    cases = [task for task in train if _gold(task)]
    labels = labels_of(cases)
    unlisted = any(not _mentions(prompt, label) for label in labels)
    formats = _formats([_gold(task) for task in cases], labels, unlisted)
    starters = [
        *(Starter("labels", text) for text in (_label_lists(labels) if unlisted else [])),
        *(Starter("format", text) for text in formats),
        *_worked_examples(cases, labels),
    ]
    blocks = [replace(starter, text=_as_block(starter.text, prompt)) for starter in starters]
    return [block for block in blocks if block.text.strip() not in prompt]


def _gold(task: Task) -> str:
    return (gold_text(task) or "").strip()


def _mentions(prompt: str, label: str) -> bool:
    # In any other case, the label "A" would be found in every English sentence.
    flags = re.IGNORECASE if len(label) > 1 else re.NOFLAG
    return re.search(rf"(?<!\w){re.escape(label)}(?!\w)", prompt, flags) is not None


def _as_block(text: str, prompt: str) -> str:
    """Set off by a blank line, in the prompt's line ends, and with no live placeholder."""
    escaped = _PLACEHOLDER.sub(r"{\g<0>}", text)
    return re.sub(r"\r?\n", "\r\n" if "\r\n" in prompt else "\n", f"\n\n{escaped}")


def _label_lists(labels: Sequence[str]) -> list[str]:
    if all(_NUMBER.fullmatch(label) for label in labels):
        labels = sorted(labels, key=lambda label: float(label.replace(",", "")))
    inline = ", ".join(f'"{label}"' if "," in label else label for label in labels)
    if not _are_names(labels):
        return [f"Answer with exactly one of these, and nothing else: {inline}"]
    bullets = "\n".join(f"- {label}" for label in labels)
    return [
        f"Categories:\n{bullets}\n"
        "Answer with only the name of the category that the following text belongs to.",
        f"Possible labels: {inline}.\n"
        "Which label best describes the following text? Answer with that label only.",
        # This one also suits answers to a question, such as yes and no.
        f"Answer with exactly one of these labels: {inline}.",
    ]


def _are_names(labels: Sequence[str]) -> bool:
    """Numbers, option letters and JSON repeat too, but they name no category."""
    return bool(labels) and not any(
        _nearly_all(labels, fits) for fits in (_NUMBER.fullmatch, _OPTION.fullmatch, _is_json)
    )


def _nearly_all(golds: Sequence[str], fits: Callable[[str], object]) -> bool:
    return bool(golds) and sum(bool(fits(gold)) for gold in golds) >= _NEARLY_ALL * len(golds)


def _formats(golds: Sequence[str], labels: Sequence[str], unlisted: bool) -> list[str]:
    if _are_names(labels):
        # Each list of labels states the format already, and a second race would be paid for.
        return [] if unlisted else ["Answer with the label only, exactly as it is written above."]
    if _nearly_all(golds, _NUMBER.fullmatch):
        return [
            "Answer with the number only, in digits, without units or explanation.",
            _STEP_BY_STEP,
        ]
    if _nearly_all(golds, _OPTION.fullmatch):
        return [_option_format(golds)]
    if _nearly_all(golds, _is_json):
        return [_json_format(golds)]
    if _nearly_all(golds, _ENDS_IN_NUMBER.fullmatch):
        return [_STEP_BY_STEP]
    if _nearly_all(golds, _is_short_phrase):
        return ["Give only the answer, in as few words as possible, with no explanation."]
    if _nearly_all(golds, lambda gold: "\n" not in gold and len(gold) <= SHORT_LINE_CHARS):
        return ["Give only the answer, on one line, with no explanation."]
    return []


def _is_short_phrase(gold: str) -> bool:
    return len(gold.split()) <= SHORT_PHRASE_WORDS and any(map(str.isalnum, gold))


def _option_format(golds: Sequence[str]) -> str:
    first, *others = sorted({gold for gold in golds if _OPTION.fullmatch(gold)})
    samples = " or ".join([first, *others[:1]])
    return f"Answer with the letter of the correct option only, written like {samples}."


def _is_json(gold: str) -> bool:
    try:
        return isinstance(json.loads(gold), dict | list)
    except ValueError:
        return False


def _json_format(golds: Sequence[str]) -> str:
    values = [json.loads(gold) for gold in golds if _is_json(gold)]
    objects = [value for value in values if isinstance(value, dict)]
    shape = "one JSON object" if objects else "one JSON array"
    counts = Counter(key for value in objects for key in value)
    # A key that only one case has is that case's answer, not part of the format.
    keys = [key for key, count in counts.items() if count > 1][:MOST_KEYS]
    named = ", ".join(
        json.dumps(key, ensure_ascii=False)
        + ("" if counts[key] == len(objects) else " (where it applies)")
        for key in keys
    )
    with_keys = f", with these keys: {named}" if keys else ""
    return f"Answer with {shape} only{with_keys}. Write no code fence and no explanation."


def _worked_examples(cases: Sequence[Task], labels: Sequence[str]) -> Iterator[Starter]:
    """A few that show each label equally often, and twice as many where there is room."""
    if _are_names(labels):
        ranked, wanted = _typical_first(cases), len(labels) * math.ceil(FEW_EXAMPLES / len(labels))
    else:
        ranked, wanted = _in_turns(_by_gold(cases)), FEW_EXAMPLES
    most = min(MOST_EXAMPLES, len(cases) // 3)
    few, more = (_that_fit(ranked, min(count, most)) for count in (wanted, 2 * wanted))
    if few:
        yield _examples_block(few)
    if len(more) == 2 * wanted:
        yield _examples_block(more)


def _examples_block(chosen: Sequence[Task]) -> Starter:
    # The answer follows its input: after `label: input` lines, small models copy the input too.
    text = "\n\n".join(["Examples:", *map(_example, chosen), "End of the examples."])
    return Starter("examples", text, tuple(task.id for task in chosen))


def _example(task: Task) -> str:
    return f"Input: {_input(task)}\nAnswer: {_gold(task)}"


def _input(task: Task) -> str:
    inputs = task.meta.get("inputs")
    named = inputs.items() if isinstance(inputs, Mapping) else ()
    lines = [f"{name}: {as_text(value)}" for name, value in named if value != task.prompt]
    return "\n".join([*lines, task.prompt]).strip()


def _that_fit(ranked: Sequence[Task], most: int) -> list[Task]:
    """Whole cases only: a clipped one would teach an answer that its input does not support."""
    chosen: dict[str, Task] = {}
    room = EXAMPLES_CHARS
    for task in ranked:
        size, twin = len(_example(task)), normalise(_input(task))
        if len(chosen) < most and size <= room and twin not in chosen:
            chosen[twin] = task
            room -= size
    return list(chosen.values())


def _by_gold(cases: Sequence[Task]) -> list[list[Task]]:
    """The commonest answer first, and the shortest case first within each."""
    groups: dict[str, list[Task]] = {}
    for task in sorted(cases, key=lambda task: (len(_example(task)), task.id)):
        groups.setdefault(normalise(_gold(task)), []).append(task)
    return sorted(groups.values(), key=len, reverse=True)


def _in_turns(groups: Iterable[Sequence[Task]]) -> list[Task]:
    return [task for turn in zip_longest(*groups) for task in turn if task is not None]


def _typical_first(cases: Sequence[Task]) -> list[Task]:
    overall = Counter(word for task in cases for word in _words(task))
    return _in_turns(_by_typicality(group, overall) for group in _by_gold(cases))


def _by_typicality(group: Sequence[Task], overall: Counter[str]) -> list[Task]:
    """A typical case is dense in words that its label's other cases use and the rest do not."""
    inside = Counter(word for task in group for word in _words(task))

    def typicality(task: Task) -> float:
        weights = [(inside[word] - 1) ** 2 / overall[word] for word in _words(task)]
        return math.fsum(weights) / (len(weights) + _FRAGMENT_PENALTY)

    return sorted(group, key=typicality, reverse=True)


def _words(task: Task) -> set[str]:
    return set(re.findall(r"\w+", _input(task).casefold()))
