"""A unified diff as files, lines and changed words."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from agentdescent.toolkit import Redactor

MOST_CHARACTERS = 200_000
MOST_LINES = 4000
LONGEST_PIECE = 2000
_MOST_WORDS = 600
_ALIKE = 0.4

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_UNREADABLE = re.compile(r"start/?(.*) and result/?\1 differ, though not in their text")
_WORD = re.compile(r"\w+|\s+|.")
_KINDS = {"+": "added", "-": "removed"}


@dataclass
class Line:
    kind: str
    """`added`, `removed`, `same`, or `gap` between two hunks."""
    old: int | None = None
    new: int | None = None
    text: str = ""
    parts: list[tuple[bool, str]] = field(default_factory=list)
    """Its text in pieces, each with whether to mark it as changed."""


@dataclass
class File:
    name: str
    lines: list[Line] = field(default_factory=list)
    added: int = 0
    removed: int = 0
    left_out: int = 0


def files_of(diff: str, lone_name: str, redact: Redactor, share: float = 1.0) -> list[File]:
    """`share` is this diff's part of the room that a page has for all of them."""
    files = list(_parsed(redact(diff)))
    for file in files:
        file.name = file.name or lone_name
        file.added, file.removed = (sum(x.kind == k for x in file.lines) for k in _KINDS.values())
    # The shortest first, so that what they do not need goes to the others.
    room = int(MOST_CHARACTERS * share)
    for done, file in enumerate(sorted(files, key=lambda file: sum(map(_size, file.lines)))):
        room -= _shorten(file, room // (len(files) - done))
        _mark_words(file.lines)
    return files


def _parsed(diff: str) -> Iterator[File]:
    """Hunks are read by their counts, since a removed line may look like a file's header."""
    lines, file = iter(diff.split("\n")), File("")
    for line in lines:
        if hunk := _HUNK.match(line):
            file.lines += [Line("gap")] * bool(file.lines)
            file.lines += _hunk(lines, *(int(number or 1) for number in hunk.groups()))
        elif line.startswith("+++ result"):
            yield (file := File(line.removeprefix("+++ result").removeprefix("/")))
        elif unreadable := _UNREADABLE.fullmatch(line):
            yield File(unreadable[1])


def _hunk(lines: Iterator[str], old: int, olds: int, new: int, news: int) -> Iterator[Line]:
    old_end, new_end = old + olds, new + news
    while (old < old_end or new < new_end) and (line := next(lines, None)) is not None:
        in_old, in_new = line[:1] != "+", line[:1] != "-"
        kind = _KINDS.get(line[:1], "same")
        yield Line(kind, old if in_old else None, new if in_new else None, line[1:])
        old, new = old + in_old, new + in_new


def _size(line: Line) -> int:
    return max(len(line.text), MOST_CHARACTERS // MOST_LINES)


def _shorten(file: File, room: int) -> int:
    """Returns the room that it takes."""
    taken = [n for n in itertools.accumulate(map(_size, file.lines)) if n <= room]
    file.left_out = sum(line.kind != "gap" for line in file.lines[len(taken) :])
    del file.lines[len(taken) :]
    return max(taken, default=0)


def _mark_words(lines: list[Line]) -> None:
    blocks = [list(block) for _, block in itertools.groupby(lines, lambda line: line.kind)]
    for first, second in itertools.pairwise(blocks):
        if (first[0].kind, second[0].kind) == ("removed", "added"):
            for old, new in zip(first, second, strict=False):
                _mark_pair(old, new)
    for line in lines:
        line.parts = [
            (is_marked, text[start : start + LONGEST_PIECE])
            for is_marked, text in line.parts or [(False, line.text)]
            for start in range(0, len(text), LONGEST_PIECE)
        ]


def _mark_pair(old: Line, new: Line) -> None:
    before, after = _WORD.findall(old.text), _WORD.findall(new.text)
    if len(before) + len(after) > 2 * _MOST_WORDS:
        return
    matcher = difflib.SequenceMatcher(str.isspace, before, after, autojunk=False)
    if matcher.ratio() >= _ALIKE:
        for tag, a, b, c, d in matcher.get_opcodes():
            old.parts.append((tag != "equal", "".join(before[a:b])))
            new.parts.append((tag != "equal", "".join(after[c:d])))
