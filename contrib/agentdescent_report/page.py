"""What every kind of page is made of. Its strings are raw: `rendering` makes them safe."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from agentdescent.toolkit import Redactor

Tone = Literal["good", "bad", "doubt", "plain"]


@dataclass(frozen=True)
class Headline:
    label: str
    tone: Tone
    sentence: str
    advice: str = ""


@dataclass(frozen=True, kw_only=True)
class Page:
    kind: Literal["run", "comparison", "campaign", "meta-campaign"]
    """It names the template too."""
    id: str
    title: str
    headline: Headline
    redact: Redactor
    parts: Mapping[str, Any]
    """For its template."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """The closing table. Those that are `None` are left out."""
    error: str | None = None
    warnings: Sequence[str] = ()
    target: Path | None = None
