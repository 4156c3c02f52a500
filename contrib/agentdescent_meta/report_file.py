"""The file that a meta-campaign's report goes to."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentdescent import InputError, runs
from agentdescent_series.places import check_writable


def check_report_path(out: Path | None) -> None:
    """Only an earlier report may be replaced."""
    if out is None:
        return
    if out.exists() and not _is_replaceable(out):
        raise InputError(f"{out} exists, and is no meta-campaign's report. Choose another file.")
    check_writable(out)


def write_report(out: Path | None, document: Mapping[str, Any]) -> None:
    if out is not None:
        check_report_path(out)  # Hours may have passed.
        runs.write_document(out, document)


def _is_replaceable(file: Path) -> bool:
    try:
        content = file.read_bytes() if file.is_file() else b"-"
        return not content or {"sessions", "control"} <= json.loads(content)["report"].keys()
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return False
