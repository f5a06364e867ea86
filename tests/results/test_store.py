import json
from pathlib import Path

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.outcomes import Outcome
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import CellResult, Detail, Library, Row, Run, SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.results.folder import open_folder
from orchestrator.results.store import load_column, load_run, save_column, write_results
from orchestrator.support.errors import InputError
from tests.results.builders import case, column

# Never edit this file: runs that users have stored must open in every later release.
FORMAT_1 = Path(__file__).with_name("format-1.json")


def test_format_1_still_opens():
    run = load_run(FORMAT_1)
    assert [(row.id, row.outcomes) for row in run.tests] == [
        ("kernels::Gemm.f32", ("known", "flaky")),
        ("kernels::Scan.i32", ("passed", "absent")),
    ]
    assert run.known_issues[run.tests[0].details[0].known_issue].reason == "rounding"
    assert run.tests[0].details[1].attempts[1].note == "alone"
    assert run.cells[0].environment.libraries[0].version == "12.4.5.8"
    assert (run.changes[0].kind, run.exit_code) == ("regression", 1)


def test_a_run_survives_storing(tmp_path):
    odd = conclude([column("12.4", case('µ"\n\udcff', "failed", "\x00\udcff"))])
    for run in (load_run(FORMAT_1), odd):
        write_results(run, tmp_path / "results.json")
        assert load_run(tmp_path) == run


def test_the_promised_fields(tmp_path):
    write_results(conclude([column("12.4", case("t", "failed"))]), tmp_path / "r.json")
    stored = json.loads((tmp_path / "r.json").read_text())
    assert stored["format"] == 1
    assert (
        stored["cells"][0].items() >= {"id": "cuda12.4", "status": "failed", "reason": ""}.items()
    )
    assert stored["tests"][0].items() >= {"id": "s::C.t", "outcomes": ["failed"]}.items()
    assert stored["findings"][0].items() >= {"tests": ["s::C.t"], "axes": []}.items()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2', "newer release"),
        ('"format": 1,', "", "'format' is missing"),
        ('"interrupted": false}', "", "not a results.json"),
        ('["passed", "absent"]', '["passed"]', "one result for each cell"),
        ('["passed", "absent"]', '["passed", "fine"]', "'fine' is missing or unknown"),
        ('"known_issue": 0', '"known_issue": 1', "does not hold"),
        ('[{"name": "kernels", "status": "failed", "reason": ""}]', "[]", "no suites"),
    ],
)
def test_bad_results_are_refused(tmp_path, old, new, message):
    (tmp_path / "results.json").write_text(FORMAT_1.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        load_run(tmp_path)


def test_a_finished_cell_comes_back_only_for_the_same_inputs(tmp_path, caplog):
    finished = column("12.4", case("t", "crashed", "SIGSEGV"), case("u"))
    with open_folder(tmp_path, []) as folder:
        save_column(folder, finished, "one")
        assert load_column(folder, "cuda12.4", "one") == finished
        assert load_column(folder, "cuda12.4", "two") is None
        assert load_column(folder, "cuda13.0", "one") is None
    assert not caplog.records


@pytest.mark.parametrize("content", ["", "[", "[]", '{"format":1,"fingerprint":"one","column":{}}'])
def test_a_damaged_checkpoint_is_ignored_and_named(tmp_path, caplog, content):
    with open_folder(tmp_path, []) as folder:
        checkpoint = folder.file("cells", "cuda12.4", "cell.json")
        checkpoint.write_text(content)
        assert load_column(folder, "cuda12.4", "one") is None
    assert f"{checkpoint} is damaged" in caplog.text


def test_evidence_and_a_partial_suite_survive_storing(tmp_path):
    suite = SuiteResult(
        name="s",
        problems=(Problem(kind=ProblemKind.MOSTLY_SKIPPED, message="skipped 9 of 10"),),
        notes=("split in 2",),
        libraries=(Library(name="cublas", path="/lib/a.so", toolkits=("12.4",)),),
        image="built:1",
        image_digest="sha256:0",
    )
    partial = judged(suite, [Outcome.PASSED])
    lenient = judged(SuiteResult(name="t", allow_skips=True), [Outcome.SKIPPED])
    detail = Detail(message="a", failures=("a", "b"), failures_left_out=3)
    row = Row(
        suite="s",
        classname="",
        name="t",
        outcomes=(Outcome.KNOWN,),
        seconds=(1.0,),
        details={0: detail},
    )
    run = Run(cells=(CellResult(id="a", axes={}, suites=(partial, lenient)),), tests=(row,))
    write_results(run, tmp_path / "results.json")
    assert partial.status == "partial"
    assert load_run(tmp_path) == run
