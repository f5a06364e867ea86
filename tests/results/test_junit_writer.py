import pytest
from junitparser import JUnitXml

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Status
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Environment, KnownIssue
from orchestrator.results.junit_writer import write_junit
from tests.results.builders import case, column


@pytest.fixture
def written(tmp_path):
    def written(*columns, **options):
        write_junit(conclude(columns, **options), tmp_path / "junit.xml")
        xml = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
        header = (xml.tests, xml.failures, xml.errors, xml.skipped)
        xml.update_statistics()
        assert header == (xml.tests, xml.failures, xml.errors, xml.skipped)
        return {
            one.name: "".join(type(r).__name__ for r in one.result)
            for suite in xml
            for one in suite
        }

    return written


def test_each_outcome_keeps_its_colour_and_its_cell(written):
    names = ("passed", "failed", "crashed", "timeout", "flaky", "skipped", "lost")
    cases = [*(case(name, name) for name in names), case("known", "failed")]
    assert written(
        column("12", *cases), known_issues=[KnownIssue(reason="bug", test="*.known")]
    ) == {
        "passed [cuda12]": "",
        "failed [cuda12]": "Failure",
        "crashed [cuda12]": "Error",
        "timeout [cuda12]": "Error",
        "flaky [cuda12]": "Failure",
        "skipped [cuda12]": "Skipped",
        "lost [cuda12]": "Error",
        "known [cuda12]": "Skipped",
    }


@pytest.mark.parametrize(
    ("status", "excused", "result"),
    [
        (Status.ERROR, False, "Error"),  # an error is never excused
        (Status.BUILD_FAILED, False, "Error"),
        (Status.BUILD_FAILED, True, "Skipped"),
        (Status.INCOMPATIBLE, False, "Error"),
        (Status.INCOMPATIBLE, True, "Skipped"),
        (Status.NOT_RUN, False, "Error"),
        (Status.NOT_RUN, True, "Skipped"),
    ],
)
def test_a_broken_cell_is_never_green(written, status, excused, result):
    broken = column("13", status=status, reason="why", excused=excused)
    assert written(column("12", case("t")), broken) == {
        "t [cuda12]": "",
        "(suite) [cuda13]": result,
    }


def test_a_crash_after_the_last_test_and_an_interrupt_are_errors(written):
    results = written(
        column("12", case("t"), status=Status.FAILED, reason="SIGSEGV at exit"), interrupted=True
    )
    assert results == {"t [cuda12]": "", "(suite) [cuda12]": "Error", "(run)": "Error"}


def test_an_allowed_flake_passes(written):
    assert written(column("12", case("t", "flaky"), allow_flaky=True)) == {"t [cuda12]": ""}


def test_names_and_messages_stay_text(written):
    odd = case('<a b="&">\x1b[1m\x00\n', "failed", "]]></testcase>\x07\udcff")
    assert written(column("12", odd)) == {'<a b="&">\n [cuda12]': "Failure"}


def test_a_partial_suite_has_a_skipped_entry(written):
    cases = [case(f"t{number}") for number in range(10)]
    skipped = [case(f"t{number}", "skipped") for number in range(1, 10)]
    problem = Problem(kind=ProblemKind.MOSTLY_SKIPPED, message="skipped 9 of 10")
    gpu = Environment(gpu="H100", driver="580")
    results = written(
        column("12", *cases, environment=gpu),
        column("13", cases[0], *skipped, environment=gpu, problems=(problem,)),
    )
    assert results["(suite) [cuda13]"] == "Skipped"
