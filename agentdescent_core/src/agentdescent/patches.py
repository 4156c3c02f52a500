"""Edits smaller than a value: anchored inserts, replacements and deletions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agentdescent.errors import EditConflict


@dataclass(frozen=True)
class Patch:
    """Put `new` in place of `old` in the value under `key`.

    The place is the one occurrence of `before + old + after`, or the `edge` of the value.
    Text is taken as it is; the constructors add the line break that keeps lines apart.
    """

    key: str
    old: str = ""
    new: str = ""
    before: str = ""
    after: str = ""
    edge: Literal["start", "end"] | None = None

    @classmethod
    def append(cls, key: str, text: str) -> Patch:
        return cls(key, new=_own_line(text), edge="end")

    @classmethod
    def insert_after(cls, key: str, anchor: str, text: str) -> Patch:
        return cls(key, new=_own_line(text), before=anchor.rstrip("\r\n"))

    @classmethod
    def replace(cls, key: str, old: str, new: str) -> Patch:
        return cls(key, old=old, new=new)

    @classmethod
    def delete(cls, key: str, old: str) -> Patch:
        return cls(key, old=old)

    @classmethod
    def of_span(cls, key: str, value: str, start: int, end: int, new: str) -> Patch:
        """The patch for `value[start:end]`, with just enough context to find the place again."""
        if start == end == len(value.rstrip()):
            return cls(key, new=new, edge="end")
        if start == end == 0:
            return cls(key, new=new, edge="start")
        reach = 0 if end > start else 16
        while True:
            before = value[max(0, start - reach) : start]
            after = value[end : end + reach] if reach > 16 else ""
            if _only_place(value, before + value[start:end] + after) is not None:
                return cls(key, value[start:end], new, before, after)
            reach = max(16, 2 * reach)

    def span(self, value: str) -> tuple[int, int]:
        """Where this patch applies in `value`. Raises `EditConflict` if that is not one place."""
        if self.edge is not None:
            position = 0 if self.edge == "start" else len(value.rstrip())
            return position, position
        anchor = self.before + self.old + self.after
        found = _only_place(value, anchor)
        if found is None:
            raise EditConflict(f"{anchor[:60]!r} does not occur exactly once in {self.key}")
        start = found + len(self.before)
        return start, start + len(self.old)

    def __str__(self) -> str:
        old, new = self.old.strip(), self.new.strip()
        if not old:
            return new
        return f"{old} -> {new}" if new else f"(removed) {old}"


def apply_patches(value: str, patches: Iterable[Patch]) -> str:
    """Apply patches together. Each is placed in the original value, so none displaces another."""
    placed = sorted(((p.span(value), p) for p in dict.fromkeys(patches)), key=lambda pair: pair[0])
    pieces, position = [], 0
    for (start, end), patch in placed:
        if start < position:
            raise EditConflict(f"two edits change the same text in {patch.key}")
        pieces += [value[position:start], patch.new]
        position = end
    patched = "".join([*pieces, value[position:]])
    return patched if value or not placed else patched.lstrip("\r\n")


def _only_place(value: str, anchor: str) -> int | None:
    first = value.find(anchor)
    return first if first >= 0 and value.find(anchor, first + 1) < 0 else None


def _own_line(text: str) -> str:
    return text if text.startswith(("\n", "\r\n")) else f"\n{text}"
