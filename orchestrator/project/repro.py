"""A folder for an upstream bug report, which works with plain `docker`."""

import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from orchestrator.build import packages
from orchestrator.build.recipe import TOOLKIT, Cookbook, Recipe
from orchestrator.build.sources import Sources
from orchestrator.cuda import compatibility
from orchestrator.cuda.hardware import Hardware
from orchestrator.engines.shell import exports
from orchestrator.matrix.load import Matrix
from orchestrator.model.outcomes import FAILING, PASSING, Outcome, Status
from orchestrator.model.results import CellResult, Detail, Row, Run
from orchestrator.project import one_test
from orchestrator.report import markup
from orchestrator.support import globs, templates, versions
from orchestrator.support.errors import InputError

_BAD = FAILING | {Outcome.KNOWN, Outcome.FLAKY}
_BUILD = "(build)"
_AS_BUILD = {
    Status.BUILD_FAILED: Outcome.FAILED,
    Status.PASSED: Outcome.PASSED,
    Status.FAILED: Outcome.PASSED,
}


@dataclass(frozen=True)
class Failure:
    row: Row
    bad: CellResult
    good: CellResult | None
    detail: Detail


def find_failure(run: Run, pattern: str, cells: set[str]) -> Failure:
    """The first matching test that failed, in the pair of cells that differ least."""
    match = globs.matcher([pattern])
    for row in (
        row for row in (*run.tests, *_builds(run)) if globs.matches_test(match, row.suite, row.id)
    ):
        bad = [
            i
            for i, outcome in enumerate(row.outcomes)
            if outcome in _BAD and (not cells or run.cells[i].id in cells)
        ]
        good = [i for i, outcome in enumerate(row.outcomes) if outcome in PASSING]
        if bad:
            pairs = [(b, g) for b in bad for g in good]
            b, g = min(pairs, key=lambda pair: _distance(run, *pair)) if pairs else (bad[0], None)
            return Failure(
                row, run.cells[b], None if g is None else run.cells[g], row.details.get(b, Detail())
            )
    raise InputError(f"no test or build that matches {pattern!r} failed in this run")


def _builds(run: Run) -> Iterator[Row]:
    """Each suite's build, as if it were a test."""
    for name in dict.fromkeys(suite.name for cell in run.cells for suite in cell.suites):
        results = [
            next((each for each in cell.suites if each.name == name), None) for cell in run.cells
        ]
        outcomes = [
            _AS_BUILD.get(each.status, Outcome.ABSENT) if each else Outcome.ABSENT
            for each in results
        ]
        details = {
            index: Detail(message=each.reason, output=each.output)
            for index, each in enumerate(results)
            if each
        }
        yield Row(
            suite=name, classname="", name=_BUILD, outcomes=outcomes, seconds=[], details=details
        )


def _distance(run: Run, bad: int, good: int) -> tuple[int, int, bool]:
    return (
        len(run.cells[bad].axes.items() ^ run.cells[good].axes.items()),
        abs(bad - good),
        good > bad,
    )


def write_repro(failure: Failure, run: Run, matrix: Matrix, out: Path) -> str:
    """Gives the one command."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not empty; remove it, or choose another --out")
    cookbook = Cookbook(matrix)
    cells = {
        "Dockerfile": failure.bad,
        **({"Dockerfile.good": failure.good} if failure.good else {}),
    }
    recipes = {
        name: _recipe(cell, failure.row.suite, matrix, cookbook) for name, cell in cells.items()
    }
    recipe = recipes["Dockerfile"]
    _copy(recipe.unit_of[failure.row.suite].sources, out / "src")
    if recipe.setup_files:
        _copy(recipe.setup_files, out / "setup")
    for name, each in recipes.items():
        (out / name).write_text(_dockerfile(each, failure.row), encoding="utf-8")
    flags = ["--gpus all"] * recipe.cell.suites[failure.row.suite].gpu + ["--shm-size 8g"]
    flags += [f"-e {name}" for name in recipe.cell.settings.pass_env]
    command = f"docker build -t repro . && docker run --rm {' '.join(flags)} repro"
    (out / "README.md").write_text(_summary(failure, run, command), encoding="utf-8")
    return command


def _recipe(result: CellResult, suite: str, matrix: Matrix, cookbook: Cookbook) -> Recipe:
    def is_it(axes: Mapping[str, str]) -> bool:
        return all(value == result.axes.get(axis) or value == "all" for axis, value in axes.items())

    cell = next((each for each in matrix.cells if is_it(each.axes) and suite in each.suites), None)
    if cell is None:
        raise InputError(f"{matrix.path} no longer has the suite {suite} in the cell {result.id}")
    seen = result.environment
    # What the run really used, which its flags may have changed.
    as_run = (
        {"toolkit": "conda"}
        if seen.engine == "local"
        else {"image": seen.base_image or cell.settings.image}
    )
    cell = replace(cell, settings=cell.settings.model_copy(update=as_run))
    arch = seen.arch or compatibility.cudaarchs(cell.cuda, Hardware(), cell.settings.arch)
    return cookbook.recipe(
        cell, {suite: cell.suites[suite]}, arch, result.verdict.mode == compatibility.FORWARD
    )


def _copy(sources: Sources, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, path in sources.paths.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, folder / name, follow_symlinks=False)


def _dockerfile(recipe: Recipe, row: Row) -> str:
    cell, suite = recipe.cell, recipe.cell.suites[row.suite]
    has_toolkit, minor = cell.settings.toolkit == "conda", versions.minor_of(cell.cuda)
    variables = {
        "JOBS": "2",
        "RESULTS_DIR": "/results",
        **cell.variables(),
        **recipe.variables,
        **suite.env,
    }
    multiline = {name: value for name, value in variables.items() if re.search("[\r\n]", value)}
    marker = "\0"
    paths = packages.search_paths(
        TOOLKIT, "linux-64", has_toolkit, dict.fromkeys(packages.SEARCHED, marker)
    )
    extras = [f"cuda-version={minor}", f"sysroot_linux-64={packages.GLIBC}"] if has_toolkit else []
    prepare = ["mkdir -p /results"] + ["rm -rf /usr/local/cuda*/compat"] * (not recipe.keep_compat)
    prepare += [f"ln -sfn lib {packages.cuda_home(TOOLKIT, 'linux-64')}/lib64"] * has_toolkit
    return templates.render(
        "repro.Dockerfile",
        base=cell.settings.image,
        packages=sorted({*recipe.packages, *extras}),
        cuda=minor,
        glibc=packages.GLIBC,
        toolkit=TOOLKIT,
        paths={
            name: value.replace(f":{marker}", f"${{{name}:+:${name}}}")
            for name, value in paths.items()
            if recipe.packages
        },
        variables={name: value for name, value in variables.items() if name not in multiline},
        prepare="; ".join(prepare),
        setup=[exports(multiline) + each for each in cell.settings.setup],
        has_setup_files=bool(recipe.setup_files),
        build=[exports(multiline) + each for each in suite.build],
        run=exports(multiline)
        + (
            one_test.script(suite, row, cell.sanitizer(suite))
            if row.name != _BUILD
            else "echo it builds"
        ),
    )


def _facts(cell: CellResult) -> dict[str, str]:
    told = {name: str(value) for name, value in asdict(cell.environment).items() if value}
    for private in ("host", "image", "image_digest", "libraries"):
        told.pop(private, None)
    return {
        **cell.axes,
        **told,
        **{f"lib{each.name}": each.version or each.path for each in cell.environment.libraries},
    }


def _summary(failure: Failure, run: Run, command: str) -> str:
    row, detail = failure.row, failure.detail
    finding = next((each for each in run.findings if row.id in each.tests), None)
    columns = {
        "fails": _facts(failure.bad),
        **({"passes": _facts(failure.good)} if failure.good else {}),
    }
    names = dict.fromkeys(name for facts in columns.values() for name in facts)
    table = [["", *columns], ["---"] * (len(columns) + 1)]
    table += [
        [
            markup.prose(name.replace("_", " ")),
            *(markup.prose(f.get(name, "")) for f in columns.values()),
        ]
        for name in names
    ]
    parts = [
        f"# {markup.prose(row.id)} fails on {markup.prose(failure.bad.id)}",
        *(map(markup.prose, (f"It {finding.summary}.", *finding.notes)) if finding else ()),
        markup.fenced(detail.output or detail.message or "(no output)", "text"),
        "## To reproduce",
        markup.fenced(command, "sh"),
        *(
            ["For the cell where it passes, add `-f Dockerfile.good` to `docker build`."]
            if failure.good
            else []
        ),
        "## Environment",
        "\n".join(map(markup.row, table)),
    ]
    return "\n\n".join(parts) + "\n"
