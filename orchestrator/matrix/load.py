"""Reads a matrix file and the command line's choices, and reports every mistake in them at once."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from orchestrator.matrix import axes, values
from orchestrator.matrix.cells import HOST_AXES, Cell, make_cell
from orchestrator.matrix.document import Document, read_document, suggest
from orchestrator.matrix.settings import KnownIssueEntry, Settings, Suite
from orchestrator.matrix.validation import describe, validated
from orchestrator.model.results import KnownIssue
from orchestrator.support import selectors, text, versions
from orchestrator.support.folders import matching

_SECTIONS = ("matrix", "suites", "known_issues")


@dataclass(frozen=True)
class Choices:
    """What the command line adds to the file."""

    flags: Mapping[str, Any] = field(default_factory=dict)
    only: Sequence[str] = ()
    cells: Sequence[str] = ()
    suites: Sequence[str] = ()
    toolkits: Sequence[str] = ()  # stands in for matrix.cuda

    def take(self, cell_id: str, values: Mapping[str, str]) -> bool:
        return (not self.cells or cell_id in self.cells) and selectors.matches(
            parse_only(self.only), values
        )


@dataclass(frozen=True)
class Matrix:
    path: Path
    settings: Settings
    cells: tuple[Cell, ...]
    suites: Mapping[str, Suite]  # all in the file, chosen or not
    known_issues: tuple[KnownIssue, ...]
    choices: Choices
    warnings: tuple[str, ...] = ()  # each starts with its file and line

    @property
    def folder(self) -> Path:
        return self.path.absolute().parent.resolve()

    @property
    def inputs(self) -> list[Path]:
        """What a run folder must not replace."""
        return [self.path, *(self.folder / suite.path for suite in self.suites.values())]


def load_matrix(path: Path, choices: Choices | None = None) -> Matrix:
    choices = choices or Choices()
    document = read_document(path)
    top = {key: value for key, value in document.data.items() if not key.startswith(("x-", "."))}
    flags = _flags(choices.flags, document)
    settings = validated(Settings, top, (), document, also=_SECTIONS).model_copy(update=flags)
    suites = _suites(document)
    combinations = axes.combinations(document)
    every_axes = [each.axes for each in combinations]
    for name, suite in suites.items():
        if every_axes and not any(selectors.matches(suite.when, each) for each in every_axes):
            document.complain(("suites", name, "when"), axes.why_unmatched(suite.when, every_axes))
    known_issues = _known_issues(document, every_axes)
    cells = _with_distinct_ids(
        [make_cell(each, settings, flags, suites, document) for each in combinations]
    )
    for pattern in {pattern for cell in cells for pattern in cell.settings.setup_files}:
        _check_glob(path.parent, pattern, ("setup_files",), document)
    chosen = _choose(cells, choices, suites, document) if cells else []
    if choices.toolkits and chosen:
        like = next(each for each in combinations if each.axes == chosen[-1].axes)
        stand_ins = [replace(like, axes=like.axes | {"cuda": cuda}) for cuda in choices.toolkits]
        chosen = [
            _with_suites(make_cell(each, settings, flags, suites, document), choices)
            for each in stand_ins
        ]
    document.raise_mistakes()
    chosen.sort(key=lambda cell: [versions.natural_key(value) for value in cell.axes.values()])
    return Matrix(
        path, settings, tuple(chosen), suites, known_issues, choices, tuple(document.warnings)
    )


def _flags(flags: Mapping[str, Any], document: Document) -> dict[str, Any]:
    try:
        checked = Settings.model_validate(flags)
    except ValidationError as error:
        for problem in error.errors():
            document.complain_of_flag(
                f"--{str(problem['loc'][0]).replace('_', '-')}: {describe(problem, Settings)}"
            )
        return {}
    return {name: getattr(checked, name) for name in flags}


def _suites(document: Document) -> dict[str, Suite]:
    section = document.data.get("suites")
    if not isinstance(section, dict) or not section:
        document.complain(
            ("suites",), "name at least one suite, as in `suites: {unit: {run: ./tests}}`"
        )
        return {}
    suites = {}
    for name, data in section.items():
        place = ("suites", name)
        if not name.strip() or "::" in name or name != text.one_line(name):
            document.complain(place, "a suite's name is one short line without `::`; rename it")
        suite = suites[name] = validated(Suite, data, place, document)
        folder = document.path.parent / suite.path
        if not folder.is_dir():
            siblings = sorted(each.name for each in folder.parent.glob("[!.]*") if each.is_dir())
            hint = (
                suggest(folder.name, siblings) if siblings else "it is relative to the matrix file"
            )
            document.complain((*place, "path"), f"there is no folder {suite.path!r}; {hint}")
        else:
            for pattern in suite.files:
                _check_glob(folder, pattern, (*place, "files"), document)
        if discarded := values.discarded_status(suite.run):
            document.warn(
                (*place, "run"),
                f"`{discarded}` hides a crash; remove it, and list the statuses of a finished run "
                "in `exit_codes`, such as `exit_codes: [0, 1]`",
            )
        if suite.framework and not values.is_simple_command(suite.run):
            document.complain(
                (*place, "run"),
                "with a framework this is one simple command, with no comment or redirection; `before` takes the rest",
            )
        for key in (
            suite.model_fields_set & {"test_timeout", "retries"}
            if "framework" not in (data or ())
            else ()
        ):
            document.complain(
                (*place, key),
                "needs a framework; add `framework: gtest`, pytest or ctest, or remove it",
            )
        for key in suite.model_fields_set & {"gpus", "gpu_memory"} if not suite.gpu else ():
            document.complain((*place, key), "contradicts `gpu: false`; remove one")
    return suites


def _check_glob(folder: Path, pattern: str, place: tuple[str, ...], document: Document) -> None:
    if not any(matching(folder, pattern)):
        document.complain(place, f"{pattern!r} matches nothing in {folder}; correct or remove it")


def _known_issues(document: Document, every_axes: list[dict[str, str]]) -> tuple[KnownIssue, ...]:
    section = document.data.get("known_issues") or []
    keys = [*dict.fromkeys(name for each in every_axes for name in each), *HOST_AXES, "arch"]
    issues = []
    for index, data in enumerate(section if isinstance(section, list) else [section]):
        place = ("known_issues", index)
        entry = validated(KnownIssueEntry, data, place, document)
        if isinstance(data, dict) and bool(data.get("test")) == bool(data.get("build")):
            document.complain(
                place, "needs either `test`, a glob over test ids, or `build`, a suite's name"
            )
        for key in entry.when.keys() - set(keys) if every_axes else ():
            document.complain((*place, "when", key), f"is not an axis; {suggest(key, keys)}")
        issues.append(KnownIssue(**dict(entry)))
    return tuple(issues)


def _with_distinct_ids(cells: list[Cell]) -> list[Cell]:
    """Ids name folders, and some file systems ignore case."""
    uses = Counter(cell.id.lower() for cell in cells)
    ids = [
        cell.id
        if uses[cell.id.lower()] == 1
        else text.safe_name(",".join(map("=".join, cell.axes.items())))
        for cell in cells
    ]
    return [
        replace(cell, id=name, chosen_by=f"--cell {name}")
        for cell, name in zip(cells, ids, strict=True)
    ]


def parse_only(only: Sequence[str]) -> dict[str, list[str]]:
    """Values for one axis are alternatives; all axes must match."""
    selector: dict[str, list[str]] = {}
    for argument in only:
        for part in re.split(r",(?=[A-Za-z_][\w-]*[=<>])", argument):
            found = re.fullmatch(r"([\w-]+)(?:=|(?=[<>!]))(.+)", part, re.DOTALL)
            if not found:
                raise ValueError(f"expected AXIS=VALUE, not {argument!r}")
            if versions.is_range(found[2]):
                versions.Range.parse(found[2])
            selector.setdefault(found[1], []).append(found[2])
    return selector


def _choose(
    cells: list[Cell], choices: Choices, suites: Mapping[str, Suite], document: Document
) -> list[Cell]:
    for name in choices.suites:
        if name not in suites:
            document.complain_of_flag(f"--suite {name}: no such suite; {suggest(name, suites)}")
    ids = [cell.id for cell in cells]
    for wanted in set(choices.cells) - set(ids):
        is_open = any(cell.axes.get(axis) == "all" for cell in cells for axis in HOST_AXES)
        hint = (
            "; `--only driver=...` or `--only gpu=...` picks one kind of `all`" if is_open else ""
        )
        document.complain_of_flag(f"--cell {wanted}: no such cell; {suggest(wanted, ids)}{hint}")
    try:
        selector = parse_only(choices.only)
    except ValueError as error:
        document.complain_of_flag(f"--only: {error}")
        return []
    cells = [
        _narrowed(cell, selector) for cell in cells if not choices.cells or cell.id in choices.cells
    ]
    every_axes = [dict(cell.axes) for cell in cells]
    parts = [{key: [wanted]} for key, alternatives in selector.items() for wanted in alternatives]
    for part in [*parts, selector] if cells else []:
        if not any(selectors.matches(part, each) for each in every_axes):
            document.complain_of_flag(f"--only: {axes.why_unmatched(part, every_axes)}")
    chosen = [
        _with_suites(cell, choices) for cell in cells if selectors.matches(selector, cell.axes)
    ]
    if chosen and suites and not document.mistakes and not any(cell.suites for cell in chosen):
        document.complain_of_flag("no chosen cell has a chosen suite; see the suites' `when`")
    return chosen


def _narrowed(cell: Cell, selector: selectors.Selector) -> Cell:
    """`--only driver=535` picks that value out of `driver: all`."""
    picked = {
        key: selector[key][0]
        for key in HOST_AXES
        if cell.axes.get(key) == "all" and key in selector
    }
    narrowed = {**cell.axes, **picked}
    return replace(cell, axes=narrowed, id=text.cell_id(narrowed)) if picked else cell


def _with_suites(cell: Cell, choices: Choices) -> Cell:
    wanted = choices.suites or cell.suites
    return replace(
        cell, suites={name: suite for name, suite in cell.suites.items() if name in wanted}
    )
