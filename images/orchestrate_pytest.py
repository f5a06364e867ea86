"""Tells orchestrate when each test starts and ends, so that results outlive a crash.

It runs in the user's image, so it keeps to Python 3.7 and needs nothing but pytest.
"""

from __future__ import annotations

import functools
import glob
import json
import os
import re
import tempfile
from typing import Any

import _pytest.capture
import pytest

_CONSOLE = os.dup(1)  # taken on import, before pytest captures it
_MESSAGE_CHARS = 2000
_OUTPUT_CHARS = 8000
_SCRATCH = os.path.dirname(os.path.abspath(__file__))

# pytest captures output in files with no name, which would die with a crashing test.
vars(_pytest.capture)["TemporaryFile"] = functools.partial(
    tempfile.NamedTemporaryFile,
    dir=_SCRATCH,
    prefix=f"captured-{os.environ.get('PYTEST_XDIST_WORKER', '')}-",
)


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--orchestrate-token", help="marks this plugin's lines")
    parser.addoption("--orchestrate-select", help="a JSON file that lists the tests to run")


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(config))


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    path = config.getoption("orchestrate_select")
    if path:
        with open(path) as file:
            wanted = set(json.load(file))
        items[:] = [item for item in items if _plain(item.nodeid) in wanted]


def _plain(node: str) -> str:
    """Without the group that pytest-xdist appends."""
    return re.sub(r"@[^\]/:]*$", "", node)


def _worker(report: Any) -> str:
    return str(getattr(getattr(getattr(report, "node", None), "gateway", None), "id", ""))


def _last_words(worker: str) -> str:
    said = b""
    for path in glob.glob(f"{glob.escape(_SCRATCH)}/captured-{worker}-*"):
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _OUTPUT_CHARS // 4))
            said += file.read()
        os.remove(path)
    return said.decode(errors="replace")


class Reporter:
    def __init__(self, config: Any) -> None:
        self.config = config
        self.pid = os.getpid()
        self.reports: dict[str, list[Any]] = {}
        self.has_listed = False
        self.failures = 0

    def emit(self, event: str, **fields: Any) -> None:
        if os.getpid() == self.pid:
            data = f"{self.config.getoption('orchestrate_token')}{json.dumps(dict(fields, event=event))}\n".encode()
            while data:
                data = data[os.write(_CONSOLE, data) :]

    def list_tests(self, nodes: list[str]) -> None:
        if not self.has_listed:
            self.has_listed = True
            for start in range(0, len(nodes) or 1, 20):
                self.emit("listed", nodes=[_plain(node) for node in nodes[start : start + 20]])

    def pytest_collection_finish(self, session: Any) -> None:
        self.list_tests([item.nodeid for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.list_tests(ids)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.end(report.nodeid, [report], worker=f"collecting {report.nodeid}")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.emit("began", node=_plain(nodeid), worker="")

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.setdefault(report.nodeid, []).append(report)
        if report.when == "setup" and _worker(report):
            self.emit("began", node=_plain(report.nodeid), worker=_worker(report))
        if (
            report.when == "???" or report.outcome == "rerun"
        ):  # a worker died, or pytest-rerunfailures tries again
            self.pytest_runtest_logfinish(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        reports = self.reports.pop(nodeid, [])
        if any(report.when != "teardown" for report in reports):
            self.end(nodeid, reports, _worker(reports[-1]))

    def end(self, node: str, reports: list[Any], worker: str) -> None:
        bad = [report for report in reports if report.failed or report.outcome == "rerun"]
        # A skipped subtest does not make its test a skipped one.
        skipped = [
            report for report in reports if report.skipped and not hasattr(report, "context")
        ]
        if bad:
            self.failures += 1
            fields = self.describe(bad[0])
            fields["outcome"] = {"call": "failed", "???": "crashed"}.get(
                getattr(bad[0], "when", ""), "error"
            )
        elif skipped:
            reason = getattr(skipped[0], "wasxfail", None)
            text = str(skipped[0].longrepr[-1]) if reason is None else f"expected failure: {reason}"
            fields = {"outcome": "skipped", "message": text[:_MESSAGE_CHARS]}
        elif any(report.when == "call" for report in reports):
            fields = {"outcome": "passed"}
        else:
            fields = {"outcome": "skipped", "message": "only its fixtures ran"}
        seconds = sum(getattr(report, "duration", 0) for report in reports)
        self.emit("ended", node=_plain(node), seconds=seconds, worker=worker, **fields)

    def describe(self, report: Any) -> dict[str, Any]:
        crash = getattr(report.longrepr, "reprcrash", None)
        text = report.longreprtext
        if getattr(report, "when", "") == "???":
            return {
                "message": "its worker process died during this test",
                "output": _last_words(_worker(report)),
            }
        output = "\n".join(
            [text, *(f"--- {title} ---\n{content}" for title, content in report.sections)]
        )
        file, line, _ = getattr(report, "location", None) or (report.fspath, None, None)
        path = os.path.join(str(self.config.rootdir), file)
        return {
            "message": (crash.message if crash else text.strip().rpartition("\n")[2])[
                :_MESSAGE_CHARS
            ],
            "output": output[-_OUTPUT_CHARS:],
            "file": path,
            "line": crash.lineno if crash and crash.path == path else (line or 0) + 1,
        }

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        most = 1 if self.config.getoption("stepwise", False) else self.config.getoption("maxfail")
        self.emit("finished", on_purpose=bool(most and self.failures >= most))
