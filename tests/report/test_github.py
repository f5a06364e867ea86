import json
import re
from dataclasses import replace

import pytest

from orchestrator.analysis.conclude import conclude
from tests.report.samples import assert_no_commands, case, column, hostile, typical


@pytest.fixture
def runner(outside_actions, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(tmp_path))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary"))
    monkeypatch.setenv("GITHUB_OUTPUT", str(tmp_path / "outputs"))
    return tmp_path


def commands(capsys):
    return [line for line in capsys.readouterr().out.splitlines() if line.startswith("::")]


def test_summary_outputs_and_annotations(runner, published, capsys):
    folder = published(replace(typical(), matrix="ci/matrix.yaml"))
    assert (runner / "summary").read_bytes() == (folder / "report.md").read_bytes() + b"\n"
    outputs = dict(line.split("=", 1) for line in (runner / "outputs").read_text().splitlines())
    assert (outputs["verdict"], outputs["exit-code"], outputs["passed-toolkits"]) == (
        "failed",
        "1",
        '["13.0"]',
    )
    assert outputs["report"] == str(folder / "report.html")
    assert "cuda13.1-ubuntu22.04" in json.loads(outputs["failed-cells"])
    said = commands(capsys)
    assert any(
        line.startswith("::error file=ci/ptx.cu,line=41,title=Failure%3A CUDA_ERROR_UNS")
        for line in said
    )
    assert [re.match(r"::(\w+)", line)[1] for line in said] == [
        "error",
        "error",
        "warning",
        "notice",
    ]


def test_nothing_is_written_outside_actions(runner, published, capsys, monkeypatch):
    monkeypatch.delenv("GITHUB_ACTIONS")
    published(typical())
    assert not (runner / "summary").exists()
    assert commands(capsys) == []


def test_annotations_keep_to_the_limits(runner, published, capsys):
    causes = [f"cause {chr(ord('g') + n) * 3} " + "long " * 2000 for n in range(15)]
    published(
        conclude(
            [column("12.4", [case(f"A.t{n}", "failed", cause) for n, cause in enumerate(causes)])]
        )
    )
    said = commands(capsys)
    assert sum(line.startswith("::error") for line in said) == 9
    assert said[-1] == "::notice::Left out: 6 more annotations. See the summary."
    assert max(len(line.split("::", 2)[2]) for line in said) <= 4096


def test_an_allowed_failure_is_a_warning(runner, published, capsys):
    allowed = column(
        "13.0", [case("A.a", "failed", "boom", file="/usr/include/a.h")], allow_failure=True
    )
    published(conclude([allowed, column("12.4", [case("A.a", "failed", "other")])]))
    heads = [line.split("::")[1] for line in commands(capsys)]
    assert {"warning title=Failure%3A boom", "error title=Failure%3A other"} <= set(heads)


def test_text_cannot_add_commands_or_properties(runner, published, capsys):
    published(hostile())
    lines = capsys.readouterr().out.splitlines()
    ours = [line for line in lines if line.startswith("::")]
    assert len(ours) == 3
    for line in ours:
        assert re.match(r"::(error|warning) (file=[^:,]+,line=3,)?title=[^:,]+::", line)
        assert "%250A" in line
        assert "##[" not in line
    assert_no_commands("\n".join(line for line in lines if line not in ours))


def test_a_nearly_full_summary_is_not_pushed_over_the_limit(runner, published):
    (runner / "summary").write_text("x" * (1024 * 1024 - 3000))
    published(typical())
    summary = (runner / "summary").read_bytes()
    assert len(summary) < 1024 * 1024
    assert "## ❌ Failed\n\n*Left out for size".encode() in summary
