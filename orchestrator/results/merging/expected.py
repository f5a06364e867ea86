"""The cells that a plan promised, so that a job that never reported is an error and not a gap."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import CellResult, Column, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.support.errors import InputError
from orchestrator.support.text import one_line


@dataclass(frozen=True)
class Expected:
    id: str
    axes: Mapping[str, str]
    suites: tuple[str, ...] = ()


def load_expected(path: Path) -> list[Expected]:
    try:
        return TypeAdapter(list[Expected]).validate_python(json.loads(path.read_bytes())["cells"])
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise InputError(
            f"{path} is not the output of `orchestrate plan --format json`: {one_line(str(error), 200)}"
        ) from error


def with_missing(
    columns: Sequence[Column], expected: Sequence[Expected], default_suite: str
) -> list[Column]:
    columns = list(columns)
    missing = []
    for plan in expected:
        # A column belongs to the planned cell that says most about it.
        narrower = [
            other.axes.items() for other in expected if other.axes.items() > plan.axes.items()
        ]
        places = [
            place
            for place, column in enumerate(columns)
            if (axes := column.cell.axes.items()) >= plan.axes.items()
            and not any(axes >= n for n in narrower)
        ]
        if not places:
            suites = _unreported(plan.suites or (default_suite,), "no job reported this cell")
            missing.append(Column(cell=CellResult(id=plan.id, axes=plan.axes, suites=suites)))
            continue
        reported = {suite.name for place in places for suite in columns[place].cell.suites}
        # Plain JUnit files do not say which of the planned suites they hold.
        if default_suite not in reported or default_suite in plan.suites:
            lacking = _unreported(
                [name for name in plan.suites if name not in reported], "no job reported this suite"
            )
            first = columns[places[0]]
            columns[places[0]] = Column(
                cell=replace(first.cell, suites=first.cell.suites + lacking), cases=first.cases
            )
    return columns + missing


def _unreported(names: Sequence[str], reason: str) -> tuple[SuiteResult, ...]:
    problem = Problem(kind=ProblemKind.NO_RESULT, message=reason, may_hide_tests=True)
    return tuple(judged(SuiteResult(name=name, problems=(problem,))) for name in names)
