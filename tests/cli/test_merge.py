import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from orchestrator.model.outcomes import Status
from orchestrator.model.results import Environment, KnownIssue
from orchestrator.results.folder import open_folder
from orchestrator.results.store import load_run, save_column
from tests.results.builders import case, column, junit
from tests.results.commands import command, stored


@pytest.fixture
def merge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def merge(*arguments, out="out"):
        code = command(monkeypatch, "merge", *arguments, "--out", out)
        return code, None if code == 2 else load_run(Path(out))

    return merge


def table(run):
    return {row.id: list(row.outcomes) for row in run.tests}


def ids(run):
    return [cell.id for cell in run.cells]


def test_named_cells_share_rows_whatever_the_files_are_called(merge):
    junit(Path("win/one.xml"), a=False)
    junit(Path("more.xml"), b=True)
    junit(Path("linux.xml"), a=True, b=True)
    windows = [
        "--cell",
        "cuda=11.2,os=windows",
        "win",
        "--cell",
        "os=windows,cuda=11.2",
        "more.xml",
    ]
    code, run = merge("--cell", "cuda=11.10,os=linux", "linux.xml", *windows)
    assert (code, ids(run)) == (1, ["cuda11.2-windows", "cuda11.10-linux"])
    assert table(run) == {"tests::C.b": ["passed", "passed"], "tests::C.a": ["failed", "passed"]}
    assert all(
        Path("out", name).stat().st_size for name in ("report.html", "report.md", "junit.xml")
    )


@pytest.mark.parametrize(
    ("files", "arguments", "columns"),
    [
        ("x/a/junit.xml:t x/b/junit.xml:t", "x/a/junit.xml x/b/junit.xml", "a b"),
        ("x/a/junit.xml:t x/b/junit.xml:u", "x", "a b"),
        ("x/old.xml:t x/new.xml:t", "x", "new old"),
        ("x/r-12.10.xml:t x/r-12.9.xml:u", "x", "r-12.9 r-12.10"),
        ("x/TEST-A.xml:t x/TEST-B.xml:u", "x", "x"),
        ("a/u/test.xml:t a/v/test.xml:u b/u/test.xml:t b/v/test.xml:u", "a b", "a b"),
        ("x/a/one.xml:t x/a/two.xml:u x/b/both.xml:t", "x", "a b"),
        ("a.xml:t", "a.xml ./a.xml", "a"),
    ],
)
def test_columns_are_named_by_what_tells_their_paths_apart(merge, files, arguments, columns):
    for entry in files.split():
        path, test = entry.split(":")
        junit(Path(path), **{test: True})
    code, run = merge(*arguments.split())
    assert (code, ids(run)) == (0, columns.split())


def test_ids_stay_apart_on_a_file_system_that_ignores_case(merge):
    file = junit(Path("a.xml"), t=True)
    assert ids(merge("--cell", "os=A", file, "--cell", "os=a", file)[1]) == ["A", "a-2"]


def test_paths_that_name_toolkits_give_a_cuda_axis(merge):
    junit(Path("ci/cuda-11.8/junit.xml"), t=False)
    junit(Path("ci/cuda-12.4/junit.xml"), t=True)
    assert merge("ci")[1].findings[0].summary == "fails on cuda 11.8, passes from 12.4"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "no JUnit file"),
        ("", "is empty"),
        ("<testsuite/>", "no tests ran"),
        ("<TestRun/>", "not a JUnit file"),
    ],
)
def test_a_job_without_results_is_an_error(merge, content, reason):
    junit(Path("ci/job1/junit.xml"), t=True)
    Path("ci/job1/coverage.xml").write_text("<coverage/>")
    Path("ci/job2").mkdir()
    if content is not None:
        Path("ci/job2/junit.xml").write_text(content)
    code, run = merge("ci")
    assert (code, table(run)) == (3, {"tests::C.t": ["passed", "lost"]})
    assert reason in run.cells[1].reason


def test_a_file_with_no_tests_does_not_hide_beside_another(merge):
    junit(Path("ci/gcc.xml"), t=True)
    junit(Path("ci/clang.xml"))
    code, run = merge("ci")
    assert (code, [cell.reason for cell in run.cells]) == (3, ["no tests ran", ""])


def test_plain_files_join_the_rows_of_runs(merge):
    stored(
        "linux",
        column("12.4", case("a"), suite="kernels"),
        column("12.8", case("z"), suite="other"),
    )
    junit(Path("win.xml"), a=False, new=True)
    rows = table(merge("linux", "--cell", "cuda=11.2", "win.xml")[1])
    assert (rows["kernels::C.a"], rows["kernels::C.new"][0]) == (
        ["failed", "passed", "absent"],
        "passed",
    )


def test_one_cell_on_two_hosts_is_two_columns(merge):
    stored(
        "a", column("12.4", case("t", "failed"), environment=Environment(driver="535.1", gpu="T4"))
    )
    stored("b", column("12.4", case("t"), environment=Environment(driver="550.2", gpu="T4")))
    _, run = merge("a", "b")
    assert ids(run) == ["cuda12.4-driver535.1", "cuda12.4-driver550.2"]
    assert run.cells[0].axes == {"cuda": "12.4", "driver": "535.1", "gpu": "T4"}
    assert run.findings[0].axes == ("driver",)


def test_a_repeat_on_one_host_never_replaces_a_failure(merge):
    code, run = merge(
        stored("a", column("12.4", case("t", "failed"))), stored("b", column("12.4", case("t")))
    )
    assert (code, table(run)) == (1, {"s::C.t": ["failed", "passed"]})


def test_jobs_that_split_a_cells_suites_make_one_column(merge):
    stored("left-out", column("12.4", suite="gpu", status=Status.NOT_RUN, excused=True))
    stored("cpu", column("12.4", case("t"), suite="cpu"))
    stored(
        "gpu",
        column("12.4", case("t"), suite="gpu", environment=Environment(driver="550", gpu="T4")),
    )
    code, run = merge("left-out", "cpu", "gpu")
    assert (code, [(cell.status, cell.environment.gpu) for cell in run.cells]) == (
        0,
        [("passed", "T4")],
    )


def test_logs_travel_with_the_merge_or_are_dropped(merge):
    stored("a", column("12", case("t"), log="s.log"), column("13", case("t"), log="../private"))
    Path("a/s.log").write_text("said")
    Path("private").write_text("")
    _, run = merge("a")
    shutil.rmtree("a")
    assert Path("out", run.cells[0].suites[0].log).read_text() == "said"
    assert run.cells[1].suites[0].log == ""


def test_each_runs_known_issues_stay_its_own(merge):
    stored(
        "a", column("12", case("t", "failed")), known_issues=[KnownIssue(reason="first", test="*")]
    )
    stored(
        "b",
        column("13", case("t", "failed")),
        known_issues=[KnownIssue(reason="second", test="C.t")],
    )
    code, run = merge("a", "b", "--cell", "cuda=14", junit(Path("c.xml"), t=False))
    assert (code, table(run)) == (1, {"s::C.t": ["known", "known", "failed"]})
    assert [run.known_issues[run.tests[0].details[cell].known_issue].reason for cell in (0, 1)] == [
        "first",
        "second",
    ]


def test_known_issues_from_a_matrix(merge):
    Path("m.yaml").write_text(
        "matrix: {cuda: 12.4}\nsuites: {s: {run: x}}\nknown_issues: [{test: C.t, reason: r}]"
    )
    code, run = merge("--cell", "cuda=12.4", junit(Path("a.xml"), t=False), "--matrix", "m.yaml")
    assert (code, run.tests[0].outcomes) == (0, ("known",))


def test_what_never_reported_is_an_error(merge):
    plan = [
        {"id": f"cuda{cuda}", "axes": {"cuda": cuda}, "suites": ["s", "other"]}
        for cuda in ("12", "13")
    ]
    Path("plan.json").write_text(json.dumps({"cells": plan}))
    code, run = merge(
        "--cell", "runner=x", stored("a", column("12", case("t"))), "--expect", "plan.json"
    )
    assert (code, table(run)) == (3, {"s::C.t": ["passed", "lost"]})
    assert [cell.reason for cell in run.cells] == [
        "other: no job reported this suite",
        "no job reported this cell",
    ]


def test_a_killed_run_gives_its_finished_cells_and_is_not_green(merge):
    with open_folder(Path("killed"), []) as folder:
        save_column(folder, column("12", case("t")), "x")
    code, run = merge("killed")
    assert (code, table(run)) == (3, {"s::C.t": ["passed"]})


def test_a_baseline_can_forgive_old_failures(merge):
    merge("--cell", "cuda=12", junit(Path("a.xml"), t=False, u=True), out="old")
    gated = ("--cell", "cuda=12", "a.xml", "--baseline", "old", "--fail-on", "regression")
    assert merge(*gated)[0] == 0
    junit(Path("a.xml"), t=False, u=False)
    assert merge(*gated)[0] == 1


@pytest.mark.parametrize("options", [["--out", "orchestrate-results/latest"], []])
@pytest.mark.usefixtures("merge")
def test_merging_again_ignores_its_own_output(monkeypatch, options):
    for passes in (False, True):
        junit(Path("a/junit.xml"), t=passes)
        command(monkeypatch, "merge", ".", *options)
    assert table(load_run(Path("orchestrate-results/latest"))) == {"tests::C.t": ["passed"]}


@pytest.mark.parametrize(
    ("arguments", "out", "message"),
    [
        ("", "out", "nothing to merge"),
        ("gone", "out", "no such file"),
        ("--cell 11.2 x", "out", "AXIS=VALUE"),
        ("--cell cuda=13 runs/a", "out", "ran with cuda=12"),
        ("x --fail-on regression", "out", "needs --baseline"),
        ("x --expect x/junit.xml", "out", "orchestrate plan"),
        ("runs", "runs/a", "would replace the input"),
        ("x --baseline runs/a", "runs/a", "would replace the input"),
        ("x/junit.xml", "x", "was not written by orchestrate"),
    ],
)
def test_bad_input(merge, capfd, arguments, out, message):
    stored("runs/a", column("12", case("t")))
    junit(Path("x/junit.xml"), t=True)
    assert merge(*arguments.split(), out=out)[0] == 2
    assert message in capfd.readouterr().err
    assert Path("runs/a/results.json").exists()


def test_merge_needs_no_engine(tmp_path):
    script = """
import sys
for name in ("docker", "rattler", "kubernetes", "orchestrator.engines", "pty", "resource"):
    sys.modules[name] = None
from orchestrator.cli.main import main
main()
"""
    arguments = ["merge", junit(tmp_path / "a.xml", t=True), "--out", tmp_path / "out"]
    assert subprocess.run([sys.executable, "-c", script, *arguments], env={}).returncode == 0


def test_a_damaged_checkpoint_of_a_killed_run_is_named(tmp_path):
    with open_folder(tmp_path / "killed", []) as folder:
        save_column(folder, column("12", case("t")), "x")
        damaged = folder.file("cells", "cuda13", "cell.json")
        damaged.write_text('{"format":')
    arguments = ["merge", folder.path, "--out", tmp_path / "out"]
    done = subprocess.run(
        [sys.executable, "-m", "orchestrator", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 3
    assert f"{damaged} is damaged" in done.stderr
