import io
import re
import shlex
import subprocess
import sys

import pytest

from orchestrator.analysis.conclude import conclude
from orchestrator.model.results import Change
from orchestrator.report.terminal import print_changes, print_table, say
from orchestrator.report.words import rerun_command
from tests.report.samples import HOSTILE, NO_GPU, assert_no_commands, case, column, hostile, wide


@pytest.mark.parametrize(
    "text",
    [
        HOSTILE,
        "::error::x",
        "\t ::add-mask::x",
        "a\r::error::x",
        ":\x1b[0m:error::x",
        ":::x",
        "###[a]#\u200b#[b]",
    ],
)
def test_said_text_cannot_act(text, capsys):
    say(text)
    assert_no_commands(capsys.readouterr().out)


def test_ordinary_text_is_left_alone(capsys):
    say("kernels::Gemm.f32 [#1] é", err=True)
    assert capsys.readouterr().err == "kernels::Gemm.f32 [#1] é\n"


def test_a_hostile_run_cannot_act(published, capsys):
    published(hostile())
    assert_no_commands(capsys.readouterr().out)


def test_a_narrow_encoding_loses_characters_and_not_the_report(published, monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    published(conclude([column("12.4", [case("A.漢é", "failed", "boom")])]))
    assert "unit::A.?é" in stream.buffer.getvalue().decode("cp1252")


def test_tables_line_up(capsys):
    print_table(["cell", "why"], [["漢字", "a\nb"], ["::x", ""]])
    assert capsys.readouterr().out == "cell  why\n漢字  a b\n: :x\n"


def test_a_change_in_many_cells_is_one_line(capsys):
    print_changes(
        [
            Change(kind="regression", cell=cell, subject="s::t", old="passed", new="failed")
            for cell in "abcdef"
        ]
    )
    print_changes([])
    assert capsys.readouterr().out.splitlines() == [
        "Regressions (1)",
        "  s::t: passed -> failed in a, b, c, d and 2 more",
        "No changes from the baseline.",
    ]


def test_a_small_run_is_spelled_out(published, capsys):
    old = column("12.9", [case("A.same"), case("A.new", "crashed", "SIGSEGV")], NO_GPU)
    published(conclude([column("12.10", [case("A.same"), case("A.new")], NO_GPU), old]))
    assert (
        "               cuda 12.9  cuda 12.10\n"
        "suite unit     failed     passed\n"
        "suite kernels  not run    not run\n"
        "unit::A.new    CRASHED    passed\n"
        "unit::A.same   passed     passed\n"
    ) in capsys.readouterr().out


def test_fifty_cells_fit(published, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    published(wide())
    lines = capsys.readouterr().out.splitlines()
    row = next(line for line in lines if line.startswith("kernels::Module.load_ptx"))
    heading = next(line for line in lines if re.match(" +cuda  11.7", line))
    assert len(row) <= 100
    assert row.index("FFFFF") == heading.index("13.1")


def test_hundreds_of_cells_are_counted_and_the_worst_listed(published, capsys):
    published(
        conclude(
            [
                column(f"12.{n}", [case("A.a", "failed" if n == 199 else "passed")])
                for n in range(200)
            ]
        )
    )
    out = capsys.readouterr().out
    assert "unit::A.a  1 failed, 199 passed" in out
    assert re.search(r"200  cuda12.199 +failed", out)
    assert "Left out: 140 more cells" in out


def test_many_alike_failures_do_not_hide_a_different_one(published, capsys):
    def cases(outcome):
        alike = [case(f"A.t{n}", outcome) for n in range(100)]
        return [*alike, case("A.always", "timeout"), *(case(f"B.t{n}") for n in range(7))]

    published(conclude([column("12.4", cases("passed")), column("12.6", cases("failed"))]))
    out = capsys.readouterr().out
    assert re.search(r"^unit::A.always +TIMEOUT +TIMEOUT$", out, re.MULTILINE)
    assert "Left out: 61 more tests that did not simply pass; 7 tests that passed" in out


def test_the_rerun_command_survives_a_shell():
    command = rerun_command(column("12.4", []).cell, "a b", HOSTILE)
    assert shlex.split(command)[-4:] == ["--suite", "a b", "--test", HOSTILE.replace("*", "\\*")]
    assert rerun_command(column("12.4", [], rerun="").cell, "a", "b") == ""


def test_a_log_does_not_pay_for_the_live_display():
    code = "import sys, orchestrator.report.{0}; sys.exit('{1}' in sys.modules)"
    for module, heavy in (
        ("progress, orchestrator.report.publish", "rich"),
        ("terminal", "jinja2"),
    ):
        assert subprocess.run([sys.executable, "-c", code.format(module, heavy)]).returncode == 0
