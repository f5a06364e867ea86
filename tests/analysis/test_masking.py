"""Secrets are hidden after known issues are matched, and before anything quotes a message."""

from dataclasses import replace

from orchestrator.analysis.conclude import conclude
from orchestrator.model.results import KnownIssue
from tests.results.builders import case, column

SECRET = "swordfish"
LEAKING = [column("12", case("t", "failed", f"bad token {SECRET}"))]


def mask(run):
    [row] = run.tests
    detail = replace(row.details[0], message=row.details[0].message.replace(SECRET, "***"))
    return replace(run, tests=(replace(row, details={0: detail}),))


def test_known_issues_see_the_message_as_it_was():
    run = conclude(LEAKING, [KnownIssue(reason="bug", test="*", message=SECRET)], mask=mask)
    assert run.tests[0].outcomes == ("known",)


def test_findings_and_changes_see_only_the_masked_message():
    baseline = conclude([column("12", case("t", "failed", "other"))])
    run = conclude(LEAKING, baseline=baseline, mask=mask)
    assert run.findings[0].title == "bad token ***"
    assert run.changes[0].new == "failed (bad token ***)"
    assert SECRET not in repr(run)
