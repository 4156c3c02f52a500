"""Edits that each carry a component and a hypothesis: their form, and how they are read."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentdescent import EditConflict, Patch, UnusableReply
from agentdescent.toolkit import apply_patches, strip_thinking, with_line_ends_of

_BLOCK = re.compile(r"(?is)<edit\b[^>]*>(.*?)</edit\s*>")
_PLACEHOLDER = "..."


@dataclass(frozen=True)
class Change:
    component: str
    hypothesis: str
    path: str
    old: str
    new: str


def form(components: Sequence[str], is_folder: bool) -> str:
    fields = ["hypothesis", *["component"] * (len(components) > 1), *["file"] * is_folder]
    tags = "\n".join(f"<{name}>{_PLACEHOLDER}</{name}>" for name in [*fields, "old", "new"])
    notes = [
        "The hypothesis says in one sentence why the edit should raise the score.",
        f"The component is one of: {', '.join(components)}." * (len(components) > 1),
        "In old, copy the passage to replace, or leave it empty to add at the end.",
        "In new, write the text to put there. Write each edit in this form:",
    ]
    return f"{' '.join(filter(None, notes))}\n<edit>\n{tags}\n</edit>"


def changes_in(reply: str, only_path: str | None) -> list[Change]:
    """`only_path` is for an artifact of one text. Raises `UnusableReply`, in words for a model."""
    reply, changes = strip_thinking(reply), []
    for block in _BLOCK.findall(reply) or [reply]:
        old, new = _field(block, "old"), _field(block, "new")
        if new is None or new.strip() == _PLACEHOLDER or not (new.strip() or old):
            continue
        path = only_path or (_field(block, "file") or "").strip("`'\" \n").removeprefix("./")
        if not path:
            raise UnusableReply("An edit does not say which file it changes.")
        component, why = (
            " ".join((_field(block, n) or "").split()) for n in ("component", "hypothesis")
        )
        old = "" if not old or old.strip() in ("", _PLACEHOLDER) else old
        changes.append(Change(component, (why or " ".join(new.split()))[:200], path, old, new))
    if not changes:
        raise UnusableReply("The reply holds no edit with a <new> part.")
    return changes


def applied(state: Mapping[str, str], changes: Sequence[Change]) -> dict[str, str]:
    """The state with each change made in turn. Raises `UnusableReply` if one does not fit."""
    texts = dict(state)
    for change in changes:
        path, text = change.path, texts.get(change.path, "")
        old, new = (
            with_line_ends_of(text, part.replace("\r\n", "\n")) for part in (change.old, change.new)
        )
        if old not in text:
            old, new = old.strip(), new.strip()
        try:
            patch = Patch.replace(path, old, new) if old else Patch.append(path, new)
            texts[path] = apply_patches(text, [patch]) if text or old else f"{new}\n"
        except EditConflict as miss:
            raise UnusableReply(
                f"An edit does not fit: {miss}. Copy the passage exactly."
            ) from None
    return texts


def _field(block: str, name: str) -> str | None:
    """Indentation is kept, which code needs."""
    found = re.search(rf"(?is)<{name}\s*>(.*?)</{name}\s*>", block)
    return found[1].strip("\r\n") if found else None
