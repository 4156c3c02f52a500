"""Fill a page's template. Every value passes the redactor, and is then escaped."""

from __future__ import annotations

import base64
import hashlib
from importlib.resources import files

import jinja2
from markupsafe import Markup

import agentdescent
from agentdescent_report import words
from agentdescent_report.page import Page

LONGEST_VALUE = 4000
"""Of any text that its section has not shortened already."""


def render(page: Page) -> str:
    def cleaned(value: object) -> object:
        return value if isinstance(value, Markup) else page.redact(value, LONGEST_VALUE)

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        finalize=cleaned,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {**words.FILTERS, "clip": page.redact}
    script = _asset("cases.js")
    return environment.get_template(f"{page.kind}.html").render(
        page.parts,
        page=page,
        version=agentdescent.__version__,
        style=_asset("report.css"),
        script=script,
        policy=_policy(script),
    )


def _asset(name: str) -> Markup:
    return Markup(files(__package__).joinpath("templates", name).read_text(encoding="utf-8"))


def _policy(script: str) -> Markup:
    """Nothing may be fetched, and only our one script runs. The plots' styles are inline."""
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Markup(
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
