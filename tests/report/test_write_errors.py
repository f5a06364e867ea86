"""A closed pipe, a full disk or one file that cannot be written loses nothing else."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.report.publish import publish
from orchestrator.results.folder import open_folder
from orchestrator.support.errors import OrchestrateError
from tests.report.samples import typical
from tests.report.steps import ROOT
from tests.rig.project import sh
from tests.support import require

REPORTS = ["results.json", "junit.xml", "report.html", "report.md", "badge.svg"]
FULL_DISK = Path("/dev/full")

# Ends through the interpreter's own exit, which flushes the streams once more.
RUN_AND_PUBLISH = """
import sys
from pathlib import Path
from orchestrator.report.progress import progress
from orchestrator.report.publish import publish
from orchestrator.results.folder import open_folder
from tests.report.samples import typical

run = typical()
with progress([cell.id for cell in run.cells]) as shown:
    for cell in run.cells:
        shown.update(cell.id, "running")
        shown.finish(cell)
with open_folder(Path(sys.argv[1]), []) as folder:
    publish(run, folder)
"""


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.fixture
def full_disk():
    require(FULL_DISK.exists(), "there is no /dev/full")
    return FULL_DISK


def run_and_publish(out, **streams):
    command = [sys.executable, "-c", RUN_AND_PUBLISH, out]
    return subprocess.run(command, cwd=ROOT, text=True, **streams)


def written(folder):
    return [name for name in REPORTS if (folder / name).is_file()]


@pytest.mark.parametrize("under_actions", ["true", "false"])
def test_both_pipes_closed(closed_pipe, tmp_path, monkeypatch, under_actions):
    monkeypatch.setenv("GITHUB_ACTIONS", under_actions)
    done = run_and_publish(tmp_path, stdout=closed_pipe, stderr=closed_pipe)
    assert (done.returncode, written(tmp_path)) == (0, REPORTS)


def test_a_closed_standard_error_leaves_the_table(closed_pipe, tmp_path):
    done = run_and_publish(tmp_path, stdout=subprocess.PIPE, stderr=closed_pipe)
    assert done.returncode == 0
    assert "Report: " in done.stdout


@pytest.mark.parametrize(("body", "exit_code"), [("", 0), ("<failure/>", 1)])
def test_a_closed_pipe_keeps_a_commands_exit_code(closed_pipe, tmp_path, body, exit_code):
    junit = tmp_path / "a.xml"
    junit.write_text(f'<testsuite><testcase name="a">{body}</testcase></testsuite>')
    command = [sys.executable, "-m", "orchestrator", "merge", junit, "--out", tmp_path / "out"]
    done = subprocess.run(command, cwd=ROOT, stdout=closed_pipe, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (exit_code, "")


def test_a_run_outlives_its_reader(project):
    with project.matrix({"unit": sh("sleep 1; pass a")}).start_run() as process:
        process.stderr.readline()
        process.stdout.close()
        process.stderr.close()
    assert (process.returncode, written(project.out)) == (0, REPORTS)


def test_a_full_disk_under_standard_output_is_a_warning(full_disk, tmp_path):
    with full_disk.open("w") as stdout:
        done = run_and_publish(tmp_path, stdout=stdout, stderr=subprocess.PIPE)
    assert (done.returncode, written(tmp_path)) == (0, REPORTS)
    assert done.stderr.count("warning: cannot write to standard output: No space left") == 1


def test_a_command_started_without_standard_output(published, monkeypatch):
    monkeypatch.setattr(sys, "stdout", None)
    assert written(published(typical())) == REPORTS


@pytest.mark.parametrize("variable", ["GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT"])
def test_a_full_disk_under_the_runners_files(full_disk, published, capsys, monkeypatch, variable):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv(variable, str(full_disk))
    assert written(published(typical())) == REPORTS
    printed = capsys.readouterr()
    assert printed.err == f"warning: cannot write {full_disk}: No space left on device\n"
    assert "::error " in printed.out


@pytest.fixture
def publish_without(tmp_path):
    """Publishes with a folder in the place of one report, and gives the error."""

    def attempt(name):
        with open_folder(tmp_path / "out", []) as folder:
            folder.file(name).mkdir()
            with pytest.raises(OrchestrateError) as raised:
                publish(typical(), folder)
        return raised.value

    return attempt


@pytest.mark.parametrize("name", REPORTS)
def test_one_file_that_cannot_be_written_leaves_the_others(publish_without, tmp_path, name):
    error = publish_without(name)
    assert str(error).startswith(f"cannot write {tmp_path / 'out' / name}: ")
    assert set(written(tmp_path / "out")) == set(REPORTS) - {name}


def test_a_page_that_was_not_written_is_not_offered(publish_without, capsys, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    publish_without("report.html")
    assert capsys.readouterr().out.splitlines()[-1].startswith("Failed. ")
    assert {"exit-code=3", "report="} <= set((tmp_path / "outputs").read_text().splitlines())
