"""Edits that need no model: the list of labels, the output format and worked examples."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from agentdescent import Task, as_text, gold_text, labels_of, normalise

FEW_EXAMPLES = 3
MOST_EXAMPLES = 20
EXAMPLES_CHARS = 2000
SHORT_PHRASE_WORDS = 6
MOST_KEYS = 30

# One odd gold should not hide the format that all the others share.
_NEARLY_ALL = 0.9
_PLACEHOLDER = re.compile(r"\{[A-Za-z_]\w*\}")
_NUMBER = re.compile(r"[-+]?(?:\d[\d,]*(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?")
_ENDS_IN_NUMBER = re.compile(rf"(?s).*\S.*\n[^\n]{{0,20}}?{_NUMBER.pattern}\.?")
_OPTION = re.compile(r"\([A-Za-z]\)|[A-Z]\)?")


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
    return [block for block in dict.fromkeys(blocks) if block.text.strip() not in prompt]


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
        f"Answer with exactly one of these labels: {inline}.",
        f"Possible labels: {inline}.\n"
        "Which label best describes the following text? Answer with that label only.",
        f"Categories:\n{bullets}\n"
        "Answer with only the name of the category that the following text belongs to.",
    ]


def _are_names(labels: Sequence[str]) -> bool:
    """Numbers, option letters and JSON repeat too, but they name no category."""
    return bool(labels) and not any(
        _nearly_all(labels, fits) for fits in (_NUMBER.fullmatch, _OPTION.fullmatch, _json_value)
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
            "Work it out step by step, then end your reply with the final number, in digits.",
        ]
    if _nearly_all(golds, _OPTION.fullmatch):
        return [_option_format(golds)]
    if _nearly_all(golds, _json_value):
        return [_json_format([_json_value(gold) for gold in golds])]
    if _nearly_all(golds, _ENDS_IN_NUMBER.fullmatch):
        return ["Work it out step by step, then end your reply with the final number, in digits."]
    if _nearly_all(golds, _is_short_phrase):
        return [
            "Give only the answer, in as few words as possible: no sentence and no explanation.",
        ]
    if _nearly_all(golds, lambda gold: "\n" not in gold and len(gold) <= 80):
        return ["Give only the answer, on one line, with no explanation."]
    return []


def _is_short_phrase(gold: str) -> bool:
    return len(gold.split()) <= SHORT_PHRASE_WORDS and any(map(str.isalnum, gold))


def _option_format(golds: Sequence[str]) -> str:
    first, *others = sorted({gold for gold in golds if _OPTION.fullmatch(gold)})
    samples = " or ".join([first, *others[:1]])
    return f"Answer with the letter of the correct option only, written like {samples}."


def _json_value(gold: str) -> tuple[object] | None:
    """An object or an array, wrapped so that an empty one is still true."""
    try:
        value = json.loads(gold)
    except ValueError:
        return None
    return (value,) if isinstance(value, dict | list) else None


def _json_format(values: Sequence[tuple[object] | None]) -> str:
    parsed = [value[0] for value in values if value]
    objects = [value for value in parsed if isinstance(value, dict)]
    shape = "one JSON object" if objects else "one JSON array"
    counts = Counter(key for value in objects for key in value)
    # A key that only one case has is that case's answer, not part of the format.
    keys = [key for key, count in counts.items() if count > 1][:MOST_KEYS]
    named = ", ".join(
        as_text([key])[1:-1] + ("" if counts[key] == len(objects) else " (where it applies)")
        for key in keys
    )
    with_keys = f", with these keys: {named}" if keys else ""
    return f"Answer with {shape} only{with_keys}. Write no code fence and no explanation."


def _worked_examples(cases: Sequence[Task], labels: Sequence[str]) -> Iterator[Starter]:
    ranked = _one_per_label_first(cases) if _are_names(labels) else _varied(cases)
    covering = len(labels) if _are_names(labels) else FEW_EXAMPLES
    for wanted in (max(covering, FEW_EXAMPLES), 2 * covering):
        if chosen := _that_fit(ranked, min(wanted, MOST_EXAMPLES, len(cases) // 3)):
            text = "\n\n".join(["Examples:", *map(_example, chosen), "Now answer for this input:"])
            yield Starter("examples", text, tuple(task.id for task in chosen))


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


def _varied(cases: Sequence[Task]) -> list[Task]:
    """The shortest case of each answer first."""
    return _in_turns([sorted(group, key=lambda t: len(_example(t))) for group in _by_gold(cases)])


def _one_per_label_first(cases: Sequence[Task]) -> list[Task]:
    return _in_turns([_most_typical_first(group, cases) for group in _by_gold(cases)])


def _by_gold(cases: Sequence[Task]) -> list[list[Task]]:
    groups: dict[str, list[Task]] = {}
    for task in sorted(cases, key=lambda task: (len(_example(task)), task.id)):
        groups.setdefault(normalise(_gold(task)), []).append(task)
    return sorted(groups.values(), key=len, reverse=True)


def _in_turns(groups: Sequence[Sequence[Task]]) -> list[Task]:
    return [task for turn in zip_longest(*groups) for task in turn if task is not None]


def _most_typical_first(group: Sequence[Task], cases: Sequence[Task]) -> list[Task]:
    inside = Counter(word for task in group for word in _words(task))
    overall = Counter(word for task in cases for word in _words(task))

    def typicality(task: Task) -> float:
        words = sorted(_words(task))
        return sum((inside[word] - 1) ** 2 / overall[word] for word in words) / (len(words) + 5)

    return sorted(group, key=typicality, reverse=True)


def _words(task: Task) -> set[str]:
    return set(re.findall(r"\w+", _input(task).casefold()))
