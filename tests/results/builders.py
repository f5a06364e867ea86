"""Small results, written briefly."""

from orchestrator.results.model import Case, CellResult, Column, Detail, Environment, Outcome, SuiteResult, status_of
from orchestrator.text import cell_id

LETTERS = {"P": "passed", "F": "failed", "S": "skipped", "K": "flaky", "C": "crashed", "L": "lost"}


def case(name, outcome="passed", message="", classname="C"):
    return Case(classname, name, Outcome(outcome), 0.5, Detail(message) if message else None)


def column(axes, *cases, suite="s", environment=None, allow_failure=False, **result):
    axes = {"cuda": axes} if isinstance(axes, str) else axes
    status, reason = status_of((one.outcome for one in cases), result.get("allow_flaky", False))
    suites = (SuiteResult(**{"name": suite, "status": status, "reason": reason} | result),)
    cell = CellResult(cell_id(axes), axes, suites, environment or Environment(), allow_failure=allow_failure)
    return Column(cell, {suite: list(cases)})


def grid(cells, letters, message="boom", environments=None):
    """Test `t` gets one letter for each cell, `-` where it is absent. Test `ok` passes everywhere."""
    return [
        column(
            axes,
            case("ok"),
            *([] if letter == "-" else [case("t", LETTERS[letter], "" if letter in "PL" else message)]),
            environment=environment,
        )
        for axes, letter, environment in zip(cells, letters, environments or [None] * len(cells), strict=True)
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
