"""What release 0.1.0 stored opens whole, with the same statuses, reasons and exit codes.

That release's own code wrote everything in release-0.1.0/, so never edit those files. `run/` is a
real run folder without its report.html, and `suites/` has a results.json for each way a suite ends.
"""

import json
import shutil
from pathlib import Path

import pytest

from orchestrator.model.problems import ProblemKind
from orchestrator.results.folder import open_folder, own_files
from orchestrator.results.store import load_run, read_checkpoint, write_results
from tests.results.commands import command

RELEASE = Path(__file__).with_name("release-0.1.0")
EXIT_CODES = json.loads((RELEASE / "exit-codes.json").read_text())


@pytest.fixture
def run_folder(tmp_path):
    return shutil.copytree(RELEASE / "run", tmp_path / "run")


def verdicts(results):
    found = []
    for cell in json.loads(results.read_text())["cells"]:
        found.append((cell["id"], cell["status"], cell["reason"]))
        for suite in cell["suites"]:
            found.append([suite[key] for key in ("name", "status", "reason", "excused")])
    return found


def outcomes(results):
    return {test["id"]: test["outcomes"] for test in json.loads(results.read_text())["tests"]}


def holds(new, old):
    """Whether `new` has all that `old` has."""
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.mark.parametrize("name", EXIT_CODES)
def test_results_open_whole(name, tmp_path):
    stored = RELEASE / "suites" / f"{name}.json"
    run = load_run(stored)
    write_results(run, tmp_path / "again.json")
    assert holds(json.loads((tmp_path / "again.json").read_text()), json.loads(stored.read_text()))
    assert run.exit_code == EXIT_CODES[name]


@pytest.mark.parametrize("name", EXIT_CODES)
def test_a_merge_judges_as_the_release_did(name, tmp_path, monkeypatch):
    stored = RELEASE / "suites" / f"{name}.json"
    assert command(monkeypatch, "merge", stored, "--out", tmp_path / "out") == EXIT_CODES[name]
    assert verdicts(tmp_path / "out" / "results.json") == verdicts(stored)
    assert outcomes(tmp_path / "out" / "results.json") == outcomes(stored)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("wrong-library", ProblemKind.WRONG_TOOLKIT),
        ("wrong-nvcc", ProblemKind.WRONG_TOOLKIT),
        ("wrong-driver", ProblemKind.WRONG_DRIVER),
        ("kernels", ProblemKind.GPU_NOT_WANTED),
        ("interrupted", ProblemKind.INTERRUPTED),
    ],
)
def test_a_reason_becomes_a_typed_problem(name, kind):
    suite = load_run(RELEASE / "suites" / f"{name}.json").cells[-1].suites[-1]
    assert [problem.kind for problem in suite.problems] == [kind]


def test_a_run_folder_merges_with_its_logs(run_folder, tmp_path, monkeypatch):
    out = tmp_path / "out"
    assert command(monkeypatch, "merge", run_folder, "--out", out) == 1
    assert verdicts(out / "results.json") == verdicts(run_folder / "results.json")
    assert (out / load_run(out).cells[0].suites[0].log).is_file()


def test_a_run_does_not_differ_from_its_merge(run_folder, tmp_path, monkeypatch):
    command(monkeypatch, "merge", run_folder, "--out", tmp_path / "out")
    assert command(monkeypatch, "diff", run_folder, tmp_path / "out") == 0


def test_a_checkpoint_opens():
    column = read_checkpoint(RELEASE / "checkpoint.json")
    assert [case.name for case in column.cases["good"]] == ["ok"]


def test_a_run_folder_with_a_file_of_the_users_is_used_again(run_folder):
    (run_folder / "notes.txt").write_text("mine")
    assert {path.name for path in run_folder.iterdir()} - own_files(run_folder) == {"notes.txt"}
    with open_folder(run_folder, []):
        assert not (run_folder / "results.json").exists()
    assert (run_folder / "notes.txt").read_text() == "mine"
