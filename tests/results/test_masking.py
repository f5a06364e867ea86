from pathlib import Path
from xml.etree import ElementTree

import pytest

from orchestrator.model.outcomes import Outcome
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import (
    Attempt,
    Case,
    CellResult,
    Column,
    Detail,
    Environment,
    Finding,
    FindingKind,
    Library,
    Run,
    SuiteResult,
)
from orchestrator.model.verdict import judged
from orchestrator.results.junit_reader import read_junit
from orchestrator.results.masking import masked_column, masked_junit, masked_run
from orchestrator.results.table import line_up
from orchestrator.support.secrets import Secrets

FIRST, SECOND = "hunter-one", "hunter.two"
SECRETS = Secrets([FIRST, SECOND])
JUNIT = b"""<testsuites><testsuite name="pytest">
<testcase classname="T" name="status" status="failed"/>
<testcase classname="T" name="element"><failure message="a failure">testcase</failure></testcase>
<testcase classname="T" name="element"><error message="failed on teardown with x"/></testcase>
<testcase classname="T" name="skip"><skipped/></testcase>
<testcase name="exe" status="notrun"><skipped message="Unable to find executable"/></testcase>
<testcase name="fixture"><skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>
<system-out>\x1b[31m[  FAILED  ]</system-out></testcase>
</testsuite></testsuites>"""


def column_with(*cases: Case, text: str = "") -> Column:
    problem = Problem(kind=ProblemKind.CRASH, message=text, output=text)
    suite = SuiteResult(name="unit", problems=(problem,), notes=(text,), log="cells/failed/a.log")
    environment = Environment(libraries=(Library(name="cublas", path=text),))
    cell = CellResult(id="failed", axes={}, suites=(judged(suite),), environment=environment)
    return Column(cell=cell, cases={"unit": cases})


def run_of(column: Column) -> Run:
    rows = tuple(line_up([column]))
    ids = tuple(row.id for row in rows)
    finding = Finding(kind=FindingKind.FAILURE, title=FIRST, summary="", tests=ids)
    return Run(cells=(column.cell,), tests=rows, findings=(finding,))


def outcomes(data: bytes, folder: Path) -> list[Outcome]:
    (folder / "r.xml").write_bytes(data)
    report = read_junit([folder / "r.xml"])
    assert not report.problems
    return [case.outcome for case in report.cases]


def test_no_text_keeps_a_secret() -> None:
    attempt = Attempt(outcome=Outcome.FAILED, message=FIRST)
    detail = Detail(message=FIRST, failures=(FIRST, SECOND), attempts=(attempt,))
    column = column_with(Case(FIRST, SECOND, Outcome.FAILED, 0, detail), text=SECOND)
    assert "hunter" not in repr(masked_column(column, SECRETS))
    assert "hunter" not in repr(masked_run(run_of(column), SECRETS))


def test_enums_cell_ids_and_log_paths_are_kept() -> None:
    column = column_with(Case("T", "a", Outcome.FAILED))
    assert masked_column(column, Secrets(["failed"])) == column


def test_tests_stay_apart_and_findings_still_name_them() -> None:
    keys = [("T", FIRST), ("T", SECOND), ("T", "***"), ("hunter", "two")]
    column = column_with(*(Case(*key, Outcome.FAILED) for key in keys))
    run = masked_run(run_of(column), SECRETS)
    ids = [row.id for row in run.tests]
    assert len(set(ids)) == len(keys)
    assert "hunter" not in "".join(ids)
    assert list(run.findings[0].tests) == ids
    assert [row.id for row in line_up([masked_column(column, SECRETS)])] == ids


def test_suites_stay_apart() -> None:
    suites = (SuiteResult(name=FIRST), SuiteResult(name=SECOND))
    cell = CellResult(id="a", axes={}, suites=suites)
    masked = masked_column(Column(cell=cell, cases={FIRST: [], SECOND: []}), SECRETS)
    assert [suite.name for suite in masked.cell.suites] == list(masked.cases)


@pytest.mark.parametrize(
    "secret",
    ["failed", "failure", "testcase", "pytest", "teardown", "notrun", "executable", "FAILED"],
)
def test_a_masked_file_gives_the_same_outcomes(secret: str, tmp_path: Path) -> None:
    masked = masked_junit(JUNIT, Secrets([secret]))
    assert outcomes(masked, tmp_path) == outcomes(JUNIT, tmp_path)
    assert len(ElementTree.fromstring(masked).findall(".//testcase")) == 6


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "body",
    [
        '<testcase name="hunter-one"/>',
        '<testcase name="a" hunter-one="1"/>',
        "<system-out>hunter&#45;<![CDATA[one]]></system-out>",
        "<!-- hunter-one -->",
    ],
)
def test_a_masked_file_holds_no_secret(body: str, encoding: str) -> None:
    masked = masked_junit(f"<testsuite>{body}</testsuite>".encode(encoding), SECRETS)
    assert b"hunter" not in masked
    assert ElementTree.fromstring(masked).tag == "testsuite"


def test_a_file_that_does_not_parse_is_masked_as_text() -> None:
    assert masked_junit(b'<testsuite name="hunter-one', SECRETS) == b'<testsuite name="***'


def test_a_file_without_secrets_is_kept_as_it_is() -> None:
    assert masked_junit(JUNIT, SECRETS) == JUNIT
