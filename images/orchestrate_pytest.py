"""Tells orchestrate when each test starts and ends, so that results outlive a crash.

It runs in the user's image, so it keeps to Python 3.7 and needs nothing but pytest.
"""

from __future__ import annotations

import functools
import glob
import json
import os
import re
import sys
import tempfile
from typing import Any

import _pytest.capture
import _pytest.fixtures
import pytest

_CONSOLE = os.dup(1)  # taken on import, before pytest captures it
_SCRATCH = os.path.dirname(os.path.abspath(__file__))
_MESSAGE_CHARS = 2000
_OUTPUT_CHARS = 8000
_NODES_IN_A_LINE = 20  # a short line is not torn by another process's output
_WORKER_DIED = "???"  # the phase of the report that pytest-xdist and pytest-forked make then
_OUTCOME_BY_PHASE = {"call": "failed", _WORKER_DIED: "crashed"}
_NO_TESTS_COLLECTED = 5

# pytest captures output in files with no name, which would die with a crashing test.
vars(_pytest.capture)["TemporaryFile"] = functools.partial(
    tempfile.NamedTemporaryFile,
    dir=_SCRATCH,
    prefix=f"captured-{os.environ.get('PYTEST_XDIST_WORKER', '')}-",
)

_left_out: list[str] = []  # the failed tests that this process would have run

# pytest charges the teardown of a module's or a session's fixture to whichever test ran last,
# and no hook tells which fixture it was.
_shared_fixture_failures: list[str] = []
_own_configs: list[Any] = []  # a test may run another pytest inside this process
_finish_fixture = _pytest.fixtures.FixtureDef.finish


def _finish_and_note_failure(fixture: Any, request: Any) -> None:
    __tracebackhide__ = True
    try:
        _finish_fixture(fixture, request)
    except (Exception, pytest.fail.Exception) as error:
        if fixture.scope != "function" and request.config in _own_configs:
            what = f"the teardown of the {fixture.scope} fixture {fixture.argname}"
            _shared_fixture_failures.append(f"{what} failed: {type(error).__name__}: {error}")
        raise


_pytest.fixtures.FixtureDef.finish = _finish_and_note_failure  # type: ignore[assignment]


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--orchestrate-token", help="marks this plugin's lines")
    parser.addoption("--orchestrate-select", help="a JSON file that lists tests to run or not")
    parser.addoption("--orchestrate-list", action="store_true", help="tests are only listed")
    parser.addoption("--orchestrate-rerun", action="store_true", help="some tests run again")


def pytest_configure(config: Any) -> None:
    _own_configs.append(config)
    is_worker = hasattr(config, "workerinput")
    if not is_worker:
        config.pluginmanager.register(Reporter(config))
    coverage = config.pluginmanager.getplugin("_cov")
    has_met_floor = _invocation(config) in _selection(config).get("met_floor", ())
    if coverage and (has_met_floor or config.getoption("orchestrate_rerun")):
        coverage.options.cov_fail_under = 0  # fewer tests need not reach it


def _invocation(config: Any) -> str:
    """Tells the pytest commands of a wrapper apart."""
    added = ("--orchestrate-", "--junitxml=")
    words = [word for word in sys.argv[1:] if not word.startswith(added)]
    return json.dumps([str(config.rootdir), *words])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> Any:
    yield  # the user's own filters and order come first
    selection = _selection(config)
    if "only" in selection:
        items[:] = [item for item in items if _plain(item.nodeid) in selection["only"]]
    without = selection.get("without", ())
    _left_out[:] = [item.nodeid for item in items if _plain(item.nodeid) in without]
    items[:] = [item for item in items if _plain(item.nodeid) not in without]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: Any) -> Any:
    """A module that cannot be imported is left out as a failed test is."""
    report = (yield).get_result()
    if report.failed and report.nodeid in _selection(collector.config).get("without", ()):
        report.outcome = "passed"
        report.longrepr = None


@functools.lru_cache(maxsize=1)
def _selection(config: Any) -> dict[str, set[str]]:
    """The `only` nodes to run, those to run `without`, and the invocations that `met_floor`."""
    path = config.getoption("orchestrate_select")
    if not path:
        return {}
    with open(path) as file:
        return {name: set(values) for name, values in json.load(file).items()}


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call: Any) -> Any:
    """Runs in the test's own process. What it adds to the report reaches the reporter."""
    report = (yield).get_result()
    report.orchestrate_outside = list(_shared_fixture_failures)
    _shared_fixture_failures.clear()
    skip = getattr(call.excinfo, "value", None)
    report.orchestrate_marked_skip = bool(getattr(skip, "_use_item_location", False))


def _plain(node: str) -> str:
    """Without the group that pytest-xdist appends."""
    return re.sub(r"@[^\]/:]*$", "", node)


def _worker(report: Any) -> str:
    gateway = getattr(getattr(report, "node", None), "gateway", None)
    return str(getattr(gateway, "id", ""))


def _phase(report: Any) -> str:
    return str(getattr(report, "when", ""))


def _is_subtest(report: Any) -> bool:
    return hasattr(report, "context")


def _has_failed(report: Any) -> bool:
    return bool(report.failed or report.outcome == "rerun")


def _last_words(worker: str) -> str:
    said = b""
    for path in glob.glob(f"{glob.escape(_SCRATCH)}/captured-{worker}-*"):
        with open(path, "rb") as file:
            file.seek(max(0, os.path.getsize(path) - _OUTPUT_CHARS // 4))
            said += file.read()
        if worker:
            os.remove(path)
    return said.decode(errors="replace")


def _message(report: Any) -> str:
    """The failure's own words, without the source that its traceback quotes."""
    if _phase(report) == _WORKER_DIED:
        return "its worker process died during this test"
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash:
        return str(crash.message[:_MESSAGE_CHARS])
    lines = report.longreprtext.strip().splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    if errors or not isinstance(report.longrepr, str):
        return "\n".join(errors or lines[-1:])[:_MESSAGE_CHARS]
    return str(report.longrepr[:_MESSAGE_CHARS])


def _messages(report: Any) -> list[str]:
    """pytest-check joins a test's failed checks, and any error after them, into one report."""
    text = report.longreprtext
    if not re.search(r"^Failed Checks: \d+", text, re.MULTILINE):
        return [_message(report)]
    checks = re.findall(r"FAILURE: (.*)", text)
    errors = re.findall(r"^E +(.*)", text, re.MULTILINE)
    messages = [*checks, *(["\n".join(errors)] if errors else [])]
    return [message[:_MESSAGE_CHARS] for message in messages] or [_message(report)]


def _distinct_failures(reports: list[Any]) -> list[Any]:
    """pytest adds a failure of its own to a test whose subtests have failed."""
    failed = [report for report in reports if _has_failed(report)]
    if not any(_is_subtest(report) for report in failed):
        return failed
    summary = re.compile(r"contains \d+ failed subtests?")
    return [report for report in failed if not summary.fullmatch(report.longreprtext)]


def _describe_skip(report: Any) -> dict[str, Any]:
    expected_failure = getattr(report, "wasxfail", None)
    if expected_failure is None:
        message = str(report.longrepr[-1])
    else:
        message = f"expected failure: {expected_failure}"
    is_marked = expected_failure is not None or getattr(report, "orchestrate_marked_skip", False)
    return {
        "outcome": "skipped",
        "message": message[:_MESSAGE_CHARS],
        "is_always_skipped": is_marked or _phase(report) == "collect",
    }


class Reporter:
    """Writes one line of JSON for each event. With pytest-xdist it runs in the controller."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.pid = os.getpid()
        self.reports: dict[str, list[Any]] = {}
        self.has_listed = False
        self.unfinished: set[str] = set()

    def emit(self, event: str, **fields: Any) -> None:
        if os.getpid() != self.pid:  # a test has forked
            return
        token = self.config.getoption("orchestrate_token")
        data = f"{token}{json.dumps(dict(fields, event=event))}\n".encode()
        while data:
            data = data[os.write(_CONSOLE, data) :]

    def list_tests(self, nodes: list[str]) -> None:
        if self.has_listed:
            return
        self.has_listed = True
        for start in range(0, len(nodes) or 1, _NODES_IN_A_LINE):
            self.emit("listed", nodes=list(map(_plain, nodes[start : start + _NODES_IN_A_LINE])))

    def pytest_collection_finish(self, session: Any) -> None:
        self.list_tests([item.nodeid for item in session.items] + _left_out)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self.list_tests(ids)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.end(report.nodeid, [report], worker=f"collecting {report.nodeid}")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.unfinished.add(nodeid)
        self.emit("began", node=_plain(nodeid), worker="")

    def pytest_runtest_logreport(self, report: Any) -> None:
        node = _plain(report.nodeid)
        self.reports.setdefault(report.nodeid, []).append(report)
        if report.when == "setup" and _worker(report):
            self.emit("began", node=node, worker=_worker(report))
        if report.failed and _distinct_failures([report]) and report.when != _WORKER_DIED:
            self.emit("check_failed", node=node, message=_message(report))
        for message in getattr(report, "orchestrate_outside", ()):
            self.emit("failed_outside_tests", message=message[:_MESSAGE_CHARS])
        # Nothing more comes from a worker that died, or before pytest-rerunfailures tries again.
        if report.when == _WORKER_DIED or report.outcome == "rerun":
            self.pytest_runtest_logfinish(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.unfinished.discard(nodeid)
        reports = self.reports.pop(nodeid, [])
        if any(report.when != "teardown" for report in reports):
            self.end(nodeid, reports, _worker(reports[-1]))

    def end(self, node: str, reports: list[Any], worker: str) -> None:
        failures = _distinct_failures(reports)
        # A skipped subtest does not make its test a skipped one.
        skips = [report for report in reports if report.skipped and not _is_subtest(report)]
        if failures:
            fields = self.describe_failures(failures)
        elif skips:
            fields = _describe_skip(skips[0])
        elif any(report.when == "call" for report in reports):
            fields = {"outcome": "passed"}
        else:
            fields = {"outcome": "skipped", "message": "only its fixtures ran"}
        skipped_subtests = [report for report in reports if report.skipped and _is_subtest(report)]
        reasons = {_describe_skip(report)["message"] for report in skipped_subtests}
        if reasons:
            fields["inner_skips"] = sorted(reasons)
        seconds = sum(getattr(report, "duration", 0) for report in reports)
        self.emit("ended", node=_plain(node), seconds=seconds, worker=worker, **fields)

    def describe_failures(self, failures: list[Any]) -> dict[str, Any]:
        first, last = failures[0], failures[-1]
        messages = [message for report in failures for message in _messages(report)]
        fields: dict[str, Any] = {"message": messages[0], "failures": messages}
        if _phase(last) == _WORKER_DIED:
            return dict(fields, outcome="crashed", output=_last_words(_worker(last)))

        tracebacks = "\n".join(report.longreprtext for report in failures)
        captured = [f"--- {title} ---\n{content}" for title, content in last.sections]
        errors = re.findall(r"^E .*", tracebacks, re.MULTILINE)
        file, line, _ = getattr(first, "location", None) or (first.fspath, None, None)
        path = os.path.join(str(self.config.rootdir), file)
        crash = getattr(first.longrepr, "reprcrash", None)
        return dict(
            fields,
            outcome=_OUTCOME_BY_PHASE.get(_phase(first), "error"),
            output="\n".join([tracebacks, *captured])[-_OUTPUT_CHARS:],
            said="\n".join([*errors, *captured])[-_OUTPUT_CHARS:],
            file=path,
            line=crash.lineno if crash and crash.path == path else (line or 0) + 1,
        )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> Any:
        self.report_coverage_floor()
        yield
        # A wrapper may start pytest several times, and the selection hold nothing for this one.
        is_selection = self.config.getoption("orchestrate_select")
        if is_selection and session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0
        # Nor may a broken import keep a wrapper from listing the tests of its next step.
        if self.config.getoption("orchestrate_list"):
            session.exitstatus = 0

        stepwise = self.config.getoption("stepwise", False)
        most_failures = 1 if stepwise else self.config.getoption("maxfail")
        on_purpose = bool(most_failures and session.testsfailed >= most_failures)
        # pytest.exit() and Ctrl-C end the session in good order, but leave a test unfinished.
        if on_purpose or not self.unfinished:
            self.emit("finished", on_purpose=on_purpose)

    def report_coverage_floor(self) -> None:
        coverage = self.config.pluginmanager.getplugin("_cov")
        total = getattr(coverage, "cov_total", None)
        floor = coverage and coverage.options.cov_fail_under
        if total is None or not floor or self.config.getoption("collectonly"):
            return
        from coverage.results import should_fail_under

        if should_fail_under(total, floor, getattr(coverage.options, "cov_precision", 0) or 0):
            message = f"coverage is {total:.2f}%, under the floor of {floor:g}%"
            self.emit("failed_outside_tests", message=message)
        else:
            self.emit("met_floor", invocation=_invocation(self.config))
