"""Small results, written briefly."""

from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import Case, CellResult, Column, Detail, Environment, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.migrations import with_problems
from orchestrator.support.text import cell_id

LETTERS = {"P": "passed", "F": "failed", "S": "skipped", "K": "flaky", "C": "crashed", "L": "lost"}


def case(name, outcome="passed", message="", classname="C"):
    return Case(
        classname, name, Outcome(outcome), 0.5, Detail(message=message) if message else None
    )


def column(axes, *cases, suite="s", environment=None, allow_failure=False, **result):
    axes = {"cuda": axes} if isinstance(axes, str) else axes
    by_tests = judged(
        SuiteResult(name=suite, allow_flaky=result.get("allow_flaky", False)),
        (one.outcome for one in cases),
    )
    suites = (
        with_problems(
            SuiteResult(
                **{"name": suite, "status": by_tests.status, "reason": by_tests.reason} | result
            )
        ),
    )
    cell = CellResult(
        id=cell_id(axes),
        axes=axes,
        suites=suites,
        environment=environment or Environment(),
        allow_failure=allow_failure,
    )
    return Column(cell=cell, cases={suite: list(cases)})


def grid(cells, letters, message="boom", environments=None):
    """Test `t` gets one letter for each cell, `-` where it is absent. Test `ok` passes everywhere."""
    return [
        column(
            axes,
            case("ok"),
            *(
                []
                if letter == "-"
                else [case("t", LETTERS[letter], "" if letter in "PL" else message)]
            ),
            environment=environment,
        )
        for axes, letter, environment in zip(
            cells, letters, environments or [None] * len(cells), strict=True
        )
    ]


def junit(path, **outcomes):
    """A JUnit file with a test for each keyword: True passes, False fails."""
    cases = "".join(
        f'<testcase classname="C" name="{name}">{"" if passes else "<failure>boom</failure>"}</testcase>'
        for name, passes in outcomes.items()
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<testsuite>{cases}</testsuite>")
    return path
