"""badge.svg: the toolkits that passed. The others are counted, so that no version on it can be misread as working."""

from html import escape

from orchestrator.report.digest import Digest
from orchestrator.support.text import one_line

_GREY, _GREEN, _PURPLE, _AMBER, _RED = "#555", "#1a7f37", "#7147c2", "#946200", "#cf222e"
_PADDING = 7


def render_badge(digest: Digest) -> str:
    segments = [("CUDA" if digest.toolkit_axis == "cuda" else "tests", _GREY), *_results(digest)]
    shapes, left = [], 0
    for text, colour in segments:
        length = _length(text)
        shapes.append(
            f'<rect x="{left}" width="{length + 2 * _PADDING}" height="20" fill="{colour}"/>'
            f'<text x="{left + _PADDING}" y="14" textLength="{length}">{escape(text)}</text>'
        )
        left += length + 2 * _PADDING
    title = escape(f"{segments[0][0]}: {'; '.join(text for text, _ in segments[1:])}")
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left}" height="20" role="img" aria-label="{title}">'
        f'<title>{title}</title><clipPath id="round"><rect width="{left}" height="20" rx="3"/></clipPath>'
        '<g clip-path="url(#round)" fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">'
        f"{''.join(shapes)}</g></svg>\n"
    )


def _results(digest: Digest) -> list[tuple[str, str]]:
    toolkits, segments = digest.toolkits, []
    for result, suffix, colour in (
        ("passed", "", _GREEN),
        ("known", " with known failures", _PURPLE),
        ("flaky", " with flaky tests", _AMBER),
        ("unverified", " unverified", _AMBER),
    ):
        if toolkits[result]:
            segments.append(
                (" | ".join(one_line(name, 40) for name in toolkits[result]) + suffix, colour)
            )
    if toolkits["failed"]:
        segments.append((f"{len(toolkits['failed'])} failed", _RED))
    if toolkits["incomplete"]:
        segments.append((f"{len(toolkits['incomplete'])} not fully tested", _AMBER))
    if digest.run.interrupted:
        segments.append(("interrupted", _AMBER))
    return segments or [("nothing tested", _AMBER)]


def _length(text: str) -> int:
    """Near enough to Verdana's; `textLength` makes any font fit."""
    return sum(4 if character in " .|,:ifjlrt-" else 7 for character in text)
