from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.analysis.conclude import conclude
from orchestrator.cli.merge import merge
from orchestrator.model.results import Environment
from orchestrator.results.merging.discovery import MergeInput
from orchestrator.results.merging.gather import MergeSources, gather
from orchestrator.results.store import load_run, write_results
from tests.results.builders import case, column, junit

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
NAMES = st.sampled_from("abcd")
OUTCOMES = st.dictionaries(NAMES, st.sampled_from(["passed", "failed", "skipped", "flaky"]))
CELL = st.tuples(st.sampled_from(["12.9", "12.10"]), st.sampled_from(["", "535", "550"]), OUTCOMES)


def run_of(*inputs):
    return conclude(gather(MergeSources(inputs=inputs)).columns)


def merged(runs):
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.json") for number in range(len(runs))]
        for run, path in zip(runs, paths, strict=True):
            write_results(run, path)
        return run_of(*(MergeInput(path=path) for path in paths))


def results(run):
    return sorted(
        (row.name, one)
        for row in run.tests
        for one in row.outcomes
        if one not in ("absent", "lost")
    )


def ids(run):
    return [cell.id for cell in run.cells]


@seeded
@given(st.lists(CELL, min_size=1, max_size=5))
def test_merging_runs_loses_nothing_in_any_order_and_twice_is_once(cells):
    runs = [
        conclude(
            [
                column(
                    cuda,
                    *(case(*item) for item in outcomes.items()),
                    environment=Environment(driver=driver),
                )
            ]
        )
        for cuda, driver, outcomes in cells
    ]
    run = merged(runs)
    assert results(run) == sorted(item for _, _, outcomes in cells for item in outcomes.items())
    assert len(set(ids(run))) == len(cells)
    codes = {one.exit_code for one in runs}
    assert run.exit_code == (1 if 1 in codes else max(codes))
    backwards = merged(runs[::-1])
    assert (ids(backwards), results(backwards)) == (ids(run), results(run))
    assert merged([run]) == run


@seeded
@given(
    st.dictionaries(
        st.sampled_from(
            [
                "a/r.xml",
                "b/r.xml",
                "a/s.xml",
                "a/x/r.xml",
                "r.xml",
                "cuda11.8.xml",
                "cuda-11.8/r.xml",
            ]
        ),
        st.dictionaries(NAMES, st.booleans()),
        min_size=1,
    )
)
def test_however_files_are_grouped_every_result_is_there_once(files):
    with TemporaryDirectory() as folder:
        for name, outcomes in files.items():
            junit(Path(folder, name), **outcomes)
        run = run_of(MergeInput(path=Path(folder)))
    written = [
        (name, "passed" if passes else "failed")
        for one in files.values()
        for name, passes in one.items()
    ]
    assert sorted((name[0], outcome) for name, outcome in results(run)) == sorted(written)


def statuses(*inputs):
    return {cell.id: cell.status for cell in run_of(*inputs).cells}


@pytest.mark.parametrize(
    ("jobs", "left"),
    [(["linux", "win"], ""), (["linux", "win"], "log.txt"), (["linux"], ""), (["u/1", "u/2"], "")],
)
def test_a_job_that_left_no_junit_file_does_not_vanish(tmp_path, jobs, left):
    for job in jobs:
        junit(tmp_path / job / "report.xml", a=True)
    for name in ("mac", ".cache"):
        (tmp_path / name).mkdir()
    (tmp_path / "mac" / left).touch()
    assert statuses(MergeInput(path=tmp_path)) == {
        job.replace("/", "-"): "passed" for job in jobs
    } | {"mac": "error"}


def test_nor_does_one_that_left_no_run(tmp_path):
    for name in ("linux", "mac"):
        (tmp_path / name).mkdir()
    write_results(conclude([column("12", case("a"))]), tmp_path / "linux" / "results.json")
    assert statuses(MergeInput(path=tmp_path)) == {"cuda12": "passed", "mac": "error"}


def test_a_folder_that_cell_names_is_not_an_empty_job(tmp_path):
    for job in ("linux", "win", "mac"):
        junit(tmp_path / job / "report.xml", a=True)
    named = MergeInput(path=tmp_path / "mac", axes={"os": "mac"})
    assert list(statuses(MergeInput(path=tmp_path), named).values()) == ["passed"] * 3


def test_selections_are_kept(tmp_path):
    for cuda, selection in (("11", ""), ("12", "--suite s"), ("13", "--test t")):
        write_results(
            conclude([column(cuda, case("t"))], selection=selection), tmp_path / f"{cuda}.json"
        )
    merge.main(
        [*map(str, tmp_path.glob("*.json")), "--out", str(tmp_path / "out")], standalone_mode=False
    )
    assert load_run(tmp_path / "out").selection == "--suite s; --test t"
