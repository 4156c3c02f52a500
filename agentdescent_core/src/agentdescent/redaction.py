"""Keep credentials out of messages."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote

_SECRET_NAME = re.compile("auth|key|token|secret|passw|cookie|credential", re.IGNORECASE)


def hide_secrets(text: str, secrets: Iterable[str]) -> str:
    """The text with each secret starred out, as written or as JSON or a URL would escape it."""
    forms = {form for s in secrets if s for form in (s, json.dumps(s)[1:-1], quote(s, safe=""))}
    for form in sorted(forms, key=len, reverse=True):
        # A placeholder key such as "x" must not punch holes in ordinary words.
        edge = r"(?<![\w.]){}(?!\w)" if len(form) < 8 else "{}"
        text = re.sub(edge.format(re.escape(form)), "***", text)
    return text


def secrets_in(settings: Mapping[str, str]) -> list[str]:
    """The values of those headers or environment variables that are named like credentials."""
    values = [value for name, value in settings.items() if _SECRET_NAME.search(name)]
    return [re.sub(r"^(Bearer|Basic) ", "", value).strip() for value in values]
