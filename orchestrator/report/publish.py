"""Writes every report of a run, and prints its table."""

from orchestrator.files import write_text
from orchestrator.report.badge import render_badge
from orchestrator.report.console import print_report
from orchestrator.report.digest import Digest
from orchestrator.results.folder import RunFolder
from orchestrator.results.junit_writer import write_junit
from orchestrator.results.model import Run
from orchestrator.results.store import write_results


def publish(run: Run, folder: RunFolder, exit_code: int | None = None) -> None:
    """`exit_code` is the command's, where that is not the run's own."""
    write_results(run, folder.file("results.json"))
    write_junit(run, folder.file("junit.xml"))
    digest = Digest(run, exit_code)
    write_text(folder.file("badge.svg"), render_badge(digest))
    print_report(digest, folder.file("report.html"))
