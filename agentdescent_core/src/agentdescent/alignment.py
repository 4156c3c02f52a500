"""Turn a rewritten text back into the separate changes that it holds."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from agentdescent.errors import EditConflict
from agentdescent.patches import Patch, apply_patches
from agentdescent.text import similarity

SAME_IDEA = 0.6
_SHORTLIST = 3

# A full stop ends a sentence unless it closes a list number or an abbreviation such as "e.g.".
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])(?<!^\d\.)(?<!^\d\d\.)(?<!\.\w\.)[ \t]+(?=[^\sa-z])")
_BLOCK = re.compile(r"^[ \t]*```.*?^[ \t]*```[^\r\n]*|[^\r\n]+", re.DOTALL | re.MULTILINE)


def line_patches(key: str, old: str, new: str) -> list[Patch]:
    """One patch per run of changed lines. Together they give `new`, exactly."""
    # Each line owns the break before it, so that an insert never touches its neighbours.
    old_lines, new_lines = (["\n" + line for line in text.split("\n")] for text in (old, new))
    offsets = [0, *itertools.accumulate(map(len, old_lines))]
    matcher = difflib.SequenceMatcher(None, old_lines, new_lines, autojunk=False)
    patches = []
    for tag, first, last, new_first, new_last in matcher.get_opcodes():
        if tag == "equal":
            continue
        start, end = offsets[first] - 1, offsets[last] - 1
        text = "".join(new_lines[new_first:new_last])
        if first == 0:  # The first line has no break before it: use the one after it.
            start, end = 0, end + (tag != "replace")
            text = text[1:] + ("\n" if tag == "insert" else "")
        patches.append(Patch.of_span(key, old, start, end, text))
    return patches if _gives(old, patches, new) else [Patch.of_span(key, old, 0, len(old), new)]


def merge_three_way(base: str, ours: str, theirs: str) -> str:
    """Both sides' changes to `base`, by line. Raises `EditConflict` where they overlap."""
    changes = [*line_patches("text", base, ours), *line_patches("text", base, theirs)]
    return apply_patches(base, changes)


def _gives(old: str, patches: list[Patch], new: str) -> bool:
    try:
        return apply_patches(old, patches) == new
    except EditConflict:
        return False


@dataclass(frozen=True)
class _Unit:
    """A sentence or a code block. `gap` is the whitespace before it."""

    text: str
    gap: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def prose_patches(key: str, old: str, new: str) -> list[Patch]:
    """One patch per idea that was added, reworded or removed. Moving a sentence is no change."""
    old_units, new_units = list(_units(old)), list(_units(new))
    origin = _match(old_units, new_units)
    patches = list(_additions(key, old, old_units, new_units, origin))
    for new_index, old_index in sorted(origin.items()):
        was, now = old_units[old_index], new_units[new_index]
        if was.text != now.text:
            patches.append(Patch.of_span(key, old, was.start, was.end, now.text))
    for index in sorted(set(range(len(old_units))) - set(origin.values())):
        patches.append(Patch.of_span(key, old, *_removal(old_units, index), ""))
    return patches


def _removal(units: list[_Unit], index: int) -> tuple[int, int]:
    """A unit goes with the gap before it, unless the rest of its line still needs that break."""
    unit = units[index]
    line_goes_on = index + 1 < len(units) and "\n" not in units[index + 1].gap
    keeps_gap = line_goes_on and "\n" in unit.gap
    return unit.start - (0 if keeps_gap else len(unit.gap)), unit.end


def _additions(
    key: str, old: str, old_units: list[_Unit], new_units: list[_Unit], origin: dict[int, int]
) -> Iterator[Patch]:
    """Adjacent new units are one addition: a heading belongs with its list."""
    position = 0
    for is_old, run in itertools.groupby(range(len(new_units)), key=origin.__contains__):
        indices = list(run)
        if is_old:
            position = old_units[origin[indices[-1]]].end
            continue
        text = "".join(new_units[i].gap + new_units[i].text for i in indices)
        if indices[-1] == len(new_units) - 1:
            yield Patch(key, new=text if text[0].isspace() else f"\n{text}", edge="end")
        elif position == 0:
            yield Patch(key, new=text + new_units[indices[-1] + 1].gap, edge="start")
        else:
            yield Patch.of_span(key, old, position, position, text)


def _units(text: str) -> Iterator[_Unit]:
    previous_end = 0
    for block in _BLOCK.finditer(text):
        line = block[0].strip()
        for sentence in [line] if line.startswith("```") else _SENTENCE_BREAK.split(line):
            if sentence:
                start = text.index(sentence, previous_end)
                yield _Unit(sentence, text[previous_end:start], start)
                previous_end = start + len(sentence)


def _match(old: list[_Unit], new: list[_Unit]) -> dict[int, int]:
    """For each new unit that has one, the old unit that it came from: closest pairs first."""
    unmatched: dict[str, list[int]] = {}
    for index, unit in enumerate(old):
        unmatched.setdefault(unit.text, []).append(index)
    origin = {i: unmatched[u.text].pop(0) for i, u in enumerate(new) if unmatched.get(u.text)}
    free = {index: _trigrams(old[index].text) for left in unmatched.values() for index in left}
    pairs = [
        (-similarity(old[old_index].text, unit.text), new_index, old_index)
        for new_index, unit in enumerate(new)
        if new_index not in origin
        for old_index in _likeliest(unit.text, free)
    ]
    for negated, new_index, old_index in sorted(pairs):
        if -negated >= SAME_IDEA and new_index not in origin and old_index in free:
            origin[new_index] = old_index
            del free[old_index]
    return origin


def _likeliest(text: str, known: dict[int, set[str]]) -> list[int]:
    """A cheap shortlist, since full similarity on every pair is too slow for long texts."""
    grams = _trigrams(text)
    return sorted(known, key=lambda i: -len(grams & known[i]) / len(grams | known[i]))[:_SHORTLIST]


def _trigrams(text: str) -> set[str]:
    padded = f" {text.casefold()} "
    return {padded[i : i + 3] for i in range(len(padded) - 2)}
