"""report.html. The verdict, overview and findings are plain HTML; the scripts add the grid and what lies below it."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from orchestrator.report import words
from orchestrator.report.changes import grouped_changes
from orchestrator.report.digest import Digest, Overview
from orchestrator.report.page_data import page_data
from orchestrator.support.text import count, printable, shorten

_ASSETS = Path(__file__).parent / "assets"
_STYLES = ("base.css", "summary.css", "grid.css")
_SCRIPTS = (
    "dom.js",
    "results.js",
    "filters.js",
    "grid.js",
    "inspector.js",
    "environments.js",
    "timing.js",
    "main.js",
)
_MOST_FINDINGS = 200
_MOST_CHANGES = 200
_LONGEST_TEXT = 4000


def render_page(digest: Digest) -> str:
    findings = digest.run.findings[:_MOST_FINDINGS]
    script = _read(*_SCRIPTS)
    templates = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    body = templates.from_string(_read("report.html.j2")).render(
        digest=digest,
        run=digest.run,
        findings=findings,
        changes=grouped_changes(digest.run.changes or (), _MOST_CHANGES),
        layout=_layout(digest.overview),
        words=words,
        count=count,
        short=lambda text: shorten(text, _LONGEST_TEXT),
        style=_read(*_STYLES),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return (
        f'{printable(body)}\n<script id="data" type="application/json">{page_data(digest, findings)}</script>\n'
        f'<script type="module">{script}</script>\n</body>\n</html>\n'
    )


def _layout(overview: Overview) -> str:
    """The classes that keep every cell and the first findings on the first screen."""
    many_rows = len(overview.rows) > 5
    if many_rows and overview.columns == [""]:
        return "flowing"
    return ("beside" if len(overview.columns) <= 5 else "stacked") + (" dense" if many_rows else "")


def _read(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in names)
