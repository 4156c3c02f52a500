"""Stored runs with chosen results, and a way to read the pages about them."""

import json
import re
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

from agentdescent import CaseReport, EditReport, Usage
from support.cli import cli, finished_run

SCRIPT = "</script><script>console.error('ran')</script>"
IMAGE = '<img src="x.png" onerror="console.error(1)"><svg onload="console.error(2)">'
AWKWARD = f"{SCRIPT} {IMAGE} <!-- $\\frac{{$ \x1b[31mred \u202eback \ud800 {{{{ 7 * 7 }}}}"
AWKWARD_SHOWN = f"{SCRIPT} {IMAGE} <!-- $\\frac{{$ \\x1b[31mred \\u202eback \\ud800 {{{{ 7 * 7 }}}}"


def case(name, before, after, outputs=("wrong", "right"), prompt=None):
    return CaseReport(str(name), prompt or f"question {name}", "right", *outputs, before, after)


def stored(result="Be brief.\nBe kind.\n", target="prompt.txt", **fields):
    """The id of a run on `target`, in the working folder, which improved unless `fields` differ."""
    if not Path(target).exists():
        Path(target).write_text("Be brief.\n")
    usual = {
        "baseline_reward": 0.25,
        "final_reward": 0.75,
        "interval": (0.125, 0.875),
        "cases": [case("a", 0, 1), case("b", 1, 0, ("right", "wrong")), case("c", 1, 1)],
        "usage": Usage(calls=1234, cost=1.5, seconds=3.0),
        "warnings": [],
        "history": [],
    }
    return finished_run(Path(target).absolute(), result, **usual | fields)


def stored_with(text):
    """A run that has this text wherever a user's text can be."""
    return stored(
        f"Be brief.\n{text.encode(errors='replace').decode()}\n",
        edits=[EditReport(text, True, 0.2, text, (0.1, 0.3), "paired")],
        cases=[CaseReport(text, text, text, text, f"{text}!", 0, 1), case("b", 1, 0)],
        warnings=[text],
        measures={text: text},
        algorithm=text,
        stop_reason=text,
    )


def many_cases(count, lines=15):
    """Long outputs, full of what takes several bytes to write."""
    text = 'A <long> & "winding" answer: größer, 合計.\n' * lines
    return [
        case(n, n % 2, int(n % 3 > 0), (f"{text} was {n}.", f"{text} is {n}."), f"{n}: {text[:99]}")
        for n in range(count)
    ]


@dataclass
class Document(HTMLParser):
    html: str
    tags: list = field(default_factory=list)
    texts: list = field(default_factory=list)

    def __post_init__(self):
        super().__init__()
        self.feed(self.html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if not self.cdata_elem:
            self.texts.append(data)

    @property
    def text(self):
        return " ".join("".join(self.texts).replace("\N{MINUS SIGN}", "-").split())

    @property
    def cases(self):
        return json.loads(re.search(r'id="case-data">(.*?)</script>', self.html)[1])

    def section(self, name):
        found = re.search(rf'<section id="{name}">.*?</section>', self.html, re.DOTALL)
        return found and Document(found[0])


def report_on(name, *flags):
    path = cli("report", name, "--json", *flags).json["path"]
    return Document(Path(path).read_text(encoding="utf-8"))
