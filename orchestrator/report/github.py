"""Under GitHub Actions: the step summary, the step's outputs, and annotations."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from orchestrator.model.results import Finding
from orchestrator.report.digest import Digest
from orchestrator.report.terminal import emit, inert
from orchestrator.report.words import FINDINGS, ISSUE_STATES, issue_scope, listed
from orchestrator.support.text import count, one_line

_MOST_OF_A_LEVEL = 9  # GitHub keeps ten for a step, and the runner adds one when the step fails
_LONGEST_MESSAGE = 4000
_SUMMARY_BYTES = 1024 * 1024
_LEVELS = {"failure": "error", "build": "error", "trouble": "error", "flaky": "warning"}


def report_to_github(digest: Digest, markdown: str, page: Path) -> None:
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        _add_summary(Path(summary), markdown)
    if outputs := os.environ.get("GITHUB_OUTPUT"):
        with open(outputs, "a", encoding="utf-8", newline="\n") as stream:
            stream.writelines(f"{name}={value}\n" for name, value in _outputs(digest, page).items())
    for command in _annotations(digest):
        emit(command)


def _add_summary(path: Path, markdown: str) -> None:
    """A step may run the command several times, and GitHub drops a summary whole once it is too large."""
    with path.open("ab") as stream:
        text = markdown.encode()
        if stream.tell() + len(text) > _SUMMARY_BYTES - 1000:
            text = (
                text.partition(b"\n")[0]
                + b"\n\n*Left out for size: the rest of this report. See report.md.*\n"
            )
        stream.write(text + b"\n")


def _outputs(digest: Digest, page: Path) -> dict[str, str]:
    return {
        "verdict": digest.headline.verdict,
        "exit-code": str(digest.exit_code),
        "passed-toolkits": json.dumps(digest.toolkits["passed"]),
        "failed-cells": json.dumps([s.cell.id for s in digest.standings if s.look.tone == "bad"]),
        "report": str(page.absolute()).replace("\n", " ").replace("\r", " "),
    }


def _annotations(digest: Digest) -> Iterator[str]:
    used: Counter[str] = Counter()
    left_out = 0
    for level, properties, message in _candidates(digest):
        used[level] += 1
        if used[level] <= _MOST_OF_A_LEVEL:
            yield _command(level, properties, message)
        else:
            left_out += 1
    if left_out:
        yield _command(
            "notice", {}, f"Left out: {count(left_out, 'more annotation')}. See the summary."
        )


def _candidates(digest: Digest) -> Iterator[tuple[str, Mapping[str, str], str]]:
    if digest.notices:
        yield "warning", {"title": "What limits this result"}, "\n".join(digest.notices)
    for finding in digest.run.findings:
        if level := _LEVELS.get(finding.kind):
            allowed = all(
                digest.run.cells[digest.cell_index[cell]].allow_failure for cell in finding.cells
            )
            tolerated = digest.exit_code == 0 or (allowed and finding.cells)
            title = one_line(f"{FINDINGS[finding.kind][0]}: {finding.title}", 200)
            properties = {**_location(finding, digest.run.matrix), "title": title}
            yield "warning" if tolerated else level, properties, _message(digest, finding)
    for issue in digest.known_issues:
        if issue.state in ("fixed", "partly fixed"):
            yield (
                "notice",
                {"title": "A known issue is fixed"},
                f"{issue_scope(issue)} {ISSUE_STATES[issue.state]}",
            )


def _location(finding: Finding, matrix: str) -> dict[str, str]:
    """GitHub wants paths from the repository's root; a finding's start at the matrix file."""
    file = Path(os.path.abspath(Path(matrix).parent / finding.file))
    root = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    if not finding.file or not file.is_relative_to(root):
        return {}
    return {"file": file.relative_to(root).as_posix()} | (
        {"line": str(finding.line)} if finding.line else {}
    )


def _message(digest: Digest, finding: Finding) -> str:
    tests = (
        f"{count(len(finding.tests), 'test')}: {listed(finding.tests, 5)}" if finding.tests else ""
    )
    rerun = digest.rerun(finding)
    return "\n".join(
        filter(
            None,
            [finding.summary or finding.title, tests, rerun and f"Rerun: {rerun}", *finding.notes],
        )
    )


def _command(level: str, properties: Mapping[str, str], message: str) -> str:
    pairs = ",".join(
        f"{k}={_escaped(v).replace(':', '%3A').replace(',', '%2C')}" for k, v in properties.items()
    )
    return f"::{level}{' ' if pairs else ''}{pairs}::{_escaped(message)}"


def _escaped(text: str) -> str:
    return inert(text)[:_LONGEST_MESSAGE].replace("%", "%25").replace("\n", "%0A")
