"""The manual's pages, with their code blocks, links and anchors."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[3]
PAGES = sorted(
    file.relative_to(ROOT).as_posix() for file in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    title: str | None
    """The file that the reader is to save it as."""
    text: str

    def commands(self):
        """Of a shell block, each command's words. `a && b` is two commands."""
        for line in self.text.replace("\\\n", " ").splitlines():
            command = []
            for word in [*shlex.split(line, comments=True), "&&"]:
                if word != "&&":
                    command.append(word)
                elif command:
                    yield command
                    command = []


def blocks(page):
    found = []
    for token in _tokens(ROOT / page):
        if token.type in ("fence", "code_block"):
            title = re.search(r'title="(.+?)"', token.info)
            language = token.info.partition(" ")[0].replace("bash", "sh") or "text"
            found.append(Block(page, token.map[0] + 1, language, title and title[1], token.content))
    return found


def links(page):
    parts = (part for token in _tokens(ROOT / page) for part in token.children or ())
    return [address for part in parts if (address := part.attrGet("href") or part.attrGet("src"))]


def anchors(file):
    """As GitHub makes them."""
    tokens, seen = _tokens(file), Counter()
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            title = "".join(part.content for part in heading.children)
            seen[re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")] += 1
    return {f"{name}-{n}" if n else name for name in seen for n in range(seen[name])}


@cache
def _tokens(file):
    return MarkdownIt("commonmark").enable("table").parse(file.read_text("utf-8"))
