from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.analysis.conclude import conclude
from orchestrator.results.merging.gather import Request, gather
from orchestrator.results.model import Environment
from orchestrator.results.store import write_results
from tests.results.builders import case, column, junit

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)
NAMES = st.sampled_from("abcd")
OUTCOMES = st.dictionaries(NAMES, st.sampled_from(["passed", "failed", "skipped", "flaky"]))
CELL = st.tuples(st.sampled_from(["12.9", "12.10"]), st.sampled_from(["", "535", "550"]), OUTCOMES)


def merged(runs):
    with TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.json") for number in range(len(runs))]
        for run, path in zip(runs, paths, strict=True):
            write_results(run, path)
        return conclude(gather(Request([({}, path) for path in paths])).columns)


def results(run):
    return sorted((row.name, one) for row in run.tests for one in row.outcomes if one not in ("absent", "lost"))


def ids(run):
    return [cell.id for cell in run.cells]


@seeded
@given(st.lists(CELL, min_size=1, max_size=5))
def test_merging_runs_loses_nothing_in_any_order_and_twice_is_once(cells):
    runs = [
        conclude([column(cuda, *(case(*item) for item in outcomes.items()), environment=Environment(driver=driver))])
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
        st.sampled_from(["a/r.xml", "b/r.xml", "a/s.xml", "a/x/r.xml", "r.xml", "cuda11.8.xml", "cuda-11.8/r.xml"]),
        st.dictionaries(NAMES, st.booleans()),
        min_size=1,
    )
)
def test_however_files_are_grouped_every_result_is_there_once(files):
    with TemporaryDirectory() as folder:
        for name, outcomes in files.items():
            junit(Path(folder, name), **outcomes)
        run = conclude(gather(Request([({}, Path(folder))])).columns)
    written = [(name, "passed" if passes else "failed") for one in files.values() for name, passes in one.items()]
    assert sorted((name[0], outcome) for name, outcome in results(run)) == sorted(written)
