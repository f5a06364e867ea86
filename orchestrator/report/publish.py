"""Writes every report of a run, and prints its table."""

from orchestrator.model.results import Run
from orchestrator.report.badge import render_badge
from orchestrator.report.console import print_report
from orchestrator.report.digest import Digest
from orchestrator.report.github import report_to_github
from orchestrator.report.markdown import render_markdown
from orchestrator.report.page import render_page
from orchestrator.report.terminal import under_actions
from orchestrator.results.folder import RunFolder
from orchestrator.results.junit_writer import write_junit
from orchestrator.results.store import write_results
from orchestrator.support.files import write_text


def publish(run: Run, folder: RunFolder, exit_code: int | None = None) -> None:
    """`exit_code` is the command's, where that is not the run's own."""
    write_results(run, folder.file("results.json"))
    write_junit(run, folder.file("junit.xml"))
    digest = Digest(run, exit_code)
    page, markdown = folder.file("report.html"), render_markdown(digest)
    write_text(page, render_page(digest))
    write_text(folder.file("report.md"), markdown)
    write_text(folder.file("badge.svg"), render_badge(digest))
    if under_actions():
        report_to_github(digest, markdown, page)
    print_report(digest, page)
