import errno
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from orchestrator.model.results import Environment
from orchestrator.report import progress as module
from orchestrator.report.progress import progress
from tests.report.reading import Terminal
from tests.report.samples import HOSTILE, NO_GPU, assert_no_commands, case, column

CELL = column("12.4", [case("A.a")], NO_GPU).cell


def test_a_log_gets_a_line_for_each_stage(capsys):
    with progress([CELL.id, "other"]) as shown:
        shown.update(CELL.id, "pulling")
        for done in range(50):
            shown.update(CELL.id, "running unit", f"{done} tests")
        shown.finish(CELL)
        shown.update(CELL.id, "too late")
    shown.update("other", "after the end")
    captured = capsys.readouterr()
    assert captured.out == ""
    assert [line.split(maxsplit=1)[1] for line in captured.err.splitlines()] == [
        "cuda12.4: pulling",
        "cuda12.4: running unit (0 tests)",
        "cuda12.4: partial (kernels: needs a GPU, and this machine has none) [1/2]",
    ]


def test_an_unverified_cell_is_not_logged_as_a_pass(capsys):
    cell = column("12.4", [case("A.a")], environment=Environment(engine="docker")).cell
    with progress([cell.id]) as shown:
        shown.finish(cell)
    assert capsys.readouterr().err.endswith("cuda12.4: unverified [1/1]\n")


def test_a_terminal_that_hangs_up_stops_nothing(monkeypatch):
    terminal = Terminal()

    def hang_up(text):
        terminal.seen.set()
        raise OSError(errno.EIO, "Input/output error")

    terminal.write = hang_up
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    with progress([CELL.id]) as shown:
        shown.finish(CELL)
    assert terminal.seen.is_set()
    assert shown.snapshot().overall == "1 of 1 cell done (1 partial)"


def test_a_quiet_log_has_a_heartbeat(monkeypatch):
    log = Terminal("0 of 1 cell done; a running (41 tests)")
    log.isatty = lambda: False
    monkeypatch.setattr(sys, "stderr", log)
    monkeypatch.setattr(module, "HEARTBEAT_SECONDS", 0.01)
    with progress(["a"]) as shown:
        shown.update("a", "running")
        shown.update("a", "running", "41 tests")
        assert log.seen.wait(30)


def test_actions_get_one_group_that_text_cannot_leave(capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    with progress(["a"]) as shown:
        shown.update("a", HOSTILE, "\n::endgroup::")
    first, *lines, last = capsys.readouterr().err.splitlines()
    assert (first, len(lines), last) == ("::group::Progress of 1 cell", 1, "::endgroup::")
    assert_no_commands(lines[0])


def test_a_terminal_shows_hundreds_of_cells_within_its_height(monkeypatch):
    terminal = Terminal("and 140 more cells")
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("LINES", "14")
    cells = [column(f"12.{n}", [case("A.a")]).cell for n in range(300)]
    with progress([cell.id for cell in cells]) as shown, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda cell: shown.update(cell.id, "waiting for a GPU"), cells))
        shown.update("cuda12.299", "running [bold]unit", "41 tests")
        list(pool.map(shown.finish, cells[:150]))
        assert terminal.seen.wait(30)
    text = re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", terminal.getvalue())
    assert "150 of 300 cells done (150 passed)" in text
    assert re.search(r"cuda12.299 +running \[bold\]unit .* 41 tests", text)
    assert len(re.findall(r"cuda12.\d+: passed \[\d+/300\]\n", text)) == 150
