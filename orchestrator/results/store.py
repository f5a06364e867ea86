"""results.json, and the finished cells that `--resume` picks up."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from sys import intern
from typing import TYPE_CHECKING, Any

from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import CellResult, Column, Detail, Row, Run
from orchestrator.results.folder import RESULTS, RunFolder
from orchestrator.results.migrations import with_problems
from orchestrator.support.errors import InputError
from orchestrator.support.files import replacing, write_text
from orchestrator.support.text import one_line

if TYPE_CHECKING:
    from pydantic import TypeAdapter

FORMAT = 1
COLUMN = "cell.json"
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def _plain(value: Any) -> dict[str, Any]:
    if not hasattr(value, "__dataclass_fields__"):
        return dict(value)
    plain = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, Detail):  # there are many, and most of each is empty
        return {
            name: item
            for name, item in plain.items()
            if item or (name == "known_issue" and item is not None)
        }
    if isinstance(value, CellResult):
        return plain | {"status": value.status, "reason": value.reason}
    return plain


def _plain_rows(rows: Iterable[Row]) -> Iterator[dict[str, Any]]:
    """Rows are most of a run, and their skips share a few details."""
    detail = lru_cache(maxsize=256)(_plain)
    for row in rows:
        yield {
            "id": row.id,
            "suite": row.suite,
            "classname": row.classname,
            "name": row.name,
            "outcomes": row.outcomes,
            "seconds": row.seconds,
            "details": {index: detail(one) for index, one in row.details.items()},
        }


_encode = json.JSONEncoder(default=_plain, separators=(",", ":"), check_circular=False).encode


@cache
def _adapter(kind: type) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(kind)


def write_results(run: Run, path: Path) -> None:
    """A line for each cell, test and finding: little memory to write, and easy to search."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f'{{"format":{FORMAT}')
        for name, value in _plain(run).items():
            file.write(f',\n"{name}":')
            if isinstance(value, tuple | list):
                file.write("[")
                items = _plain_rows(value) if name == "tests" else value
                file.writelines(
                    f"{',' if index else ''}\n{_encode(item)}" for index, item in enumerate(items)
                )
                file.write("]")
            else:
                file.write(_encode(value))
        file.write("}\n")


def load_run(path: Path) -> Run:
    """`path` is a run folder or its results.json."""
    file = path / RESULTS if path.is_dir() else path
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(
                f"{file} has format {stored['format']}, from a newer release; upgrade orchestrate"
            )
        return _run(stored)
    except FileNotFoundError:
        hint = (
            "it is not a run folder, or its run did not finish"
            if path.is_dir()
            else "no such file or folder"
        )
        raise InputError(f"cannot read a run from {path}: {hint}") from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except _MALFORMED as error:
        cause = (
            f"{error} is missing or unknown"
            if isinstance(error, KeyError)
            else one_line(str(error), 200)
        )
        raise InputError(f"{file} is not a results.json of orchestrate: {cause}") from error


def _run(stored: dict[str, Any]) -> Run:
    findings = [
        {"kind": "failure", "title": ""} | finding for finding in stored.get("findings", ())
    ]
    run: Run = _adapter(Run).validate_python(stored | {"tests": (), "findings": findings})
    rows = tuple(_row(row, len(run.cells)) for row in stored["tests"])
    if not all(cell.suites for cell in run.cells):
        raise ValueError("a cell has no suites")
    references = {suite.known_issue for cell in run.cells for suite in cell.suites}
    references.update(detail.known_issue for row in rows for detail in row.details.values())
    if not references <= {None, *range(len(run.known_issues))}:
        raise ValueError("it refers to a known issue that it does not hold")
    return replace(run, tests=rows, cells=tuple(map(_migrated, run.cells)))


def _migrated(cell: CellResult) -> CellResult:
    return replace(cell, suites=tuple(map(with_problems, cell.suites)))


def _row(stored: dict[str, Any], width: int) -> Row:
    if "name" in stored:
        suite, classname, name = stored["suite"], stored["classname"], stored["name"]
    else:
        (suite, _, name), classname = stored["id"].partition("::"), ""
    outcomes = tuple(map(_OUTCOMES.__getitem__, stored["outcomes"]))
    seconds = tuple(map(float, stored.get("seconds", (0,) * width)))
    details = {
        int(cell): _adapter(Detail).validate_python(d)
        for cell, d in stored.get("details", {}).items()
    }
    if (
        len(outcomes) != width
        or len(seconds) != width
        or not all(0 <= cell < width for cell in details)
    ):
        raise ValueError(f"{stored['id']} does not have one result for each cell")
    return Row(
        suite=intern(suite),
        classname=intern(classname),
        name=intern(name),
        outcomes=outcomes,
        seconds=seconds,
        details=details,
    )


def save_column(folder: RunFolder, column: Column, fingerprint: str) -> None:
    stored = {"format": FORMAT, "fingerprint": fingerprint, "column": column}
    write_text(folder.file("cells", column.cell.id, COLUMN), _encode(stored))


def load_column(folder: RunFolder, cell_id: str, fingerprint: str) -> Column | None:
    return read_column(folder.path / "cells" / cell_id / COLUMN, fingerprint)


def read_column(file: Path, fingerprint: str | None = None) -> Column | None:
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] != FORMAT or fingerprint not in (None, stored["fingerprint"]):
            return None
        column: Column = _adapter(Column).validate_python(stored["column"])
    except (OSError, *_MALFORMED):
        return None
    return replace(column, cell=_migrated(column.cell))
