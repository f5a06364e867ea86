import json
from pathlib import Path

import pytest

from orchestrator.analysis.conclude import conclude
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


def test_a_finished_cell_comes_back_only_for_the_same_inputs(tmp_path):
    finished = column("12.4", case("t", "crashed", "SIGSEGV"), case("u"))
    with open_folder(tmp_path, []) as folder:
        save_column(folder, finished, "one")
        assert load_column(folder, "cuda12.4", "one") == finished
        assert load_column(folder, "cuda12.4", "two") is None
        assert load_column(folder, "cuda13.0", "one") is None
        folder.file("cells", "cuda12.4", "cell.json").write_text("[")
        assert load_column(folder, "cuda12.4", "one") is None
