"""What a rewrite must keep of a text, and the model that writes it."""

from __future__ import annotations

from agentdescent import (
    BuildContext,
    Context,
    InputError,
)
from agentdescent_strategies.file_tree.front_matter import FrontMatter


def fitted(old: str, new: str) -> str:
    """`new`, with what replies tend to lose of a file: its front matter and its last line break."""
    lost = "" if front_matter(new) else front_matter(old)
    return lost + new.rstrip() + old[len(old.rstrip()) :]


def front_matter(text: str) -> str:
    """With the blank lines after it."""
    if not (found := str(FrontMatter.of(text) or "")):
        return ""
    rest = text[len(found) :]
    return found + rest[: rest.rfind("\n", 0, len(rest) - len(rest.lstrip())) + 1]


def has_model(ctx: Context) -> bool:
    try:
        return callable(ctx.model)
    except InputError:
        return False


def require_reflect(card: str, ctx: BuildContext) -> None:
    if ctx.reflect is None:
        raise InputError(f"{card} writes its own requests, so it needs a model: pass reflect=.")
