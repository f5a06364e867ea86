import json

import pytest

from tests.results.builders import case, column
from tests.results.commands import command, stored


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored("old", column("12.4", case("breaks"), case("stays", "failed")))
    stored("new", column("12.4", case("breaks", "failed"), case("stays", "failed")))


def test_a_regression_is_named_and_fails(monkeypatch, capfd):
    assert command(monkeypatch, "diff", "old", "new/results.json") == 1
    printed = capfd.readouterr().out
    assert "s::C.breaks" in printed
    assert "stays" not in printed


@pytest.mark.parametrize(
    ("options", "code"), [([], 0), (["--fail-on", "any"], 1), (["--fail-on", "never"], 0)]
)
def test_old_failures_count_only_when_asked(monkeypatch, options, code):
    assert command(monkeypatch, "diff", "new", "old", *options) == code


def test_json(monkeypatch, capfd):
    command(monkeypatch, "diff", "new", "old", "--format", "json")
    assert json.loads(capfd.readouterr().out)["changes"] == [
        {
            "kind": "fix",
            "cell": "cuda12.4",
            "subject": "s::C.breaks",
            "old": "failed",
            "new": "passed",
        }
    ]


def test_a_folder_that_is_no_run(monkeypatch, capfd):
    assert command(monkeypatch, "diff", "old", ".") == 2
    assert "not a run folder" in capfd.readouterr().err
