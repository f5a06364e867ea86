import io
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from orchestrator.report import progress as module
from orchestrator.report.progress import progress
from tests.report.samples import HOSTILE, NO_GPU, assert_no_commands, case, column

CELL = column("12.4", [case("A.a")], NO_GPU).cell


class Terminal(io.StringIO):
    encoding = "utf-8"

    def __init__(self, awaited=""):
        super().__init__()
        self.awaited, self.seen = awaited, threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        written = super().write(text)
        if self.awaited in text:
            self.seen.set()
        return written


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
