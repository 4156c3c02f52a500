"""Write docs/api.md, and the commands in docs/cli.md, from the code. A test fails while stale."""

from __future__ import annotations

from pathlib import Path

import click

from tools.api_reference import api_reference
from tools.cli_reference import cli_reference

DOCS = Path(__file__).parents[2] / "docs"
MARK = "<!-- The rest is written by `python -m tools.gen_reference`. Edit the code, not this. -->"
WRITERS = {"api.md": api_reference, "cli.md": cli_reference}


def page(name: str) -> str:
    """The page's own opening, and then what is written from the code."""
    opening = (DOCS / name).read_text("utf-8").partition(MARK)[0]
    return "\n\n".join([opening.rstrip(), MARK, *WRITERS[name]()]) + "\n"


@click.command(help=__doc__)
def main() -> None:
    for name in WRITERS:
        (DOCS / name).write_bytes(page(name).encode())


if __name__ == "__main__":
    main()
