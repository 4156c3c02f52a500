"""The file that a page goes to. Only an earlier report is ever replaced."""

from __future__ import annotations

import os
import re
from pathlib import Path

from agentdescent import InputError
from agentdescent.toolkit import user_path, write_atomically
from agentdescent_report.page import Page

_MARK = re.compile(
    r'<!doctype html>\s*<html lang="en">\s*<head>\s*<meta charset="utf-8">\s*'
    r'<meta name="generator" content="AgentDescent report" data-of="([^"]*)">'
)


def file_named(out: str) -> Path:
    if out == "-" or out.endswith(("/", os.sep)):
        raise InputError(f"--out must name a file, such as report.html, unlike {out}.")
    path = user_path(out).absolute()
    if file := next((above for above in path.parents if above.is_file()), None):
        raise InputError(f"{file} is a file, so --out cannot lie inside it. Choose another.")
    return path


def warnings_about(path: Path, page: Page) -> list[str]:
    """Raises `InputError` if the file is in use."""
    warnings = []
    if (earlier := _earlier_report(path)) not in (None, f"{page.kind} {page.id}"):
        warnings.append(f"It replaces the report on {earlier}.")
    if page.target and page.target.is_dir() and path.resolve().is_relative_to(page.target):
        warnings.append("It is inside the target, where a later run could read it. Move it out.")
    return warnings


def write_page(path: Path, html: str) -> int:
    content = html.encode()
    write_atomically(path, content)
    return len(content)


def _earlier_report(path: Path) -> str | None:
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"--out must name a file, such as report.html, unlike {path}.")
    with path.open("rb") as file:
        head = file.read(1000).decode(errors="replace")
    mark = _MARK.match(head)
    if head and not mark:
        raise InputError(f"{path} exists, and is no report. Remove it, or choose another --out.")
    return mark[1] if mark else None
