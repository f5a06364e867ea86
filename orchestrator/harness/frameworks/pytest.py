"""pytest, through images/orchestrate_pytest.py, which reports each test as it starts and ends."""

import json
import re
import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

from orchestrator.harness.events import (
    Began,
    CheckFailed,
    Ended,
    Event,
    FailedOutsideTests,
    Finished,
    Listed,
    Printed,
    Result,
    Unreadable,
)
from orchestrator.harness.frameworks.interface import Invocation, Selection
from orchestrator.model.outcomes import Outcome
from orchestrator.model.results import TestKey
from orchestrator.session.command import Command
from orchestrator.session.exit import Exit
from orchestrator.support import files

_PLUGIN = "orchestrate_pytest"
# pytest's own -k matches parts of names, and so cannot choose just one test.
_ONE_TEST_PLUGIN = """\
def dotted(node):
    return node.replace(".py::", "::", 1).replace("::", ".").replace("/", ".")

def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if dotted(item.nodeid) == dotted({wanted!r})]
"""


class Pytest:
    """The plugin's lines start with a random token, so that no test can print one."""

    failure_status: ClassVar[int] = 1
    tests_share_a_process: ClassVar[bool] = True
    most_selected: ClassVar[int | None] = None
    status_is_about_tests_alone = False

    def __init__(self, run: str, scratch: str, variables: Collection[str]) -> None:
        self._run = run
        self._scratch = scratch
        self._token = secrets.token_hex(8)
        self._nodes = _Nodes()
        self._met_floor: set[str] = set()  # the commands whose coverage has been found enough

    def testing(self, selection: Selection, report_stem: str) -> Invocation:
        arguments = [f"--junitxml={report_stem}.xml"]
        written = {}
        if selection.keys is not None:
            path = f"{self._scratch}/selection"
            chosen = {
                "without": self._nodes.nodes(selection.without),
                "met_floor": list(self._met_floor),
            }
            if not selection.is_all_the_rest:
                chosen["only"] = self._nodes.nodes(selection.keys)
            written[path] = json.dumps(chosen)
            arguments.append(f"--orchestrate-select={path}")
        if selection.is_rerun:
            arguments.append("--orchestrate-rerun")
        if selection.in_one_process and self._nodes.has_workers:
            arguments.append("-n0")
        return self._invocation(arguments, written)

    def listing(self, report_stem: str) -> Invocation:
        return self._invocation(["--orchestrate-list", "--collect-only", "-qq", "--maxfail=0"], {})

    def dependencies(self) -> None:
        return None

    @staticmethod
    def one_test(run: str, key: TestKey, scratch: str) -> Command:
        if not key.classname:  # a module that cannot be imported
            return Command(line=run, arguments=("--collect-only",))
        return Command(
            line=run,
            arguments=("-p", "one_test"),
            appended_paths={"PYTHONPATH": scratch},
            files={f"{scratch}/one_test.py": _ONE_TEST_PLUGIN.format(wanted=".".join(key))},
        )

    def _invocation(self, arguments: list[str], written: dict[str, str]) -> Invocation:
        plugin = (files.SHIPPED / "images" / f"{_PLUGIN}.py").read_text(encoding="utf-8")
        own = ("-p", _PLUGIN, f"--orchestrate-token={self._token}")
        command = Command(
            line=self._run,
            arguments=(*own, "--continue-on-collection-errors", *arguments),
            variables={"PYTHONUNBUFFERED": "1"},
            appended_paths={"PYTHONPATH": self._scratch},
            files={f"{self._scratch}/{_PLUGIN}.py": plugin, **written},
        )
        parser = _PytestParser(self._token, self._nodes, self._met_floor, self._scratch)
        return Invocation(command=command, parser=parser)


class _Nodes:
    """Translates between pytest's node ids and the names in its own JUnit files."""

    def __init__(self) -> None:
        self.has_workers = False  # pytest-xdist is in use
        self._keys: dict[str, TestKey] = {}
        self._nodes: dict[TestKey, str] = {}

    def key(self, node: str) -> TestKey:
        if node not in self._keys:
            path, bracket, parameters = node.partition("[")
            file, *names = path.split("::")
            *classes, function = [file.removesuffix(".py").replace("/", "."), *names]
            key = TestKey(".".join(classes), function + bracket + parameters)
            # a/b.py::test and a.py::b::test would be one test.
            while key in self._nodes:
                key = TestKey(key.classname, f"{key.name} [{file}]")
            self._keys[node] = key
            self._nodes[key] = node
        return self._keys[node]

    def nodes(self, keys: Iterable[TestKey]) -> list[str]:
        return [self._nodes[key] for key in keys]


class _PytestParser:
    """Picks the plugin's lines of JSON out of pytest's own output."""

    def __init__(self, token: str, nodes: _Nodes, met_floor: set[str], scratch: str) -> None:
        self._met_floor = met_floor
        self._report_line = re.compile(rf"{token}(.*)\n")
        self._nodes = nodes
        self._scratch = scratch

    def parse(self, text: str) -> Iterator[Event]:
        position = 0
        for line in self._report_line.finditer(text):
            yield from self._output(text[position : line.start()])
            position = line.end()
            try:
                fields = json.loads(line[1])
            except ValueError:  # another process wrote into the middle of it
                yield Unreadable(message="a test's own output garbled pytest's report")
            else:
                yield from self._events_of(fields.pop("event"), fields)
        yield from self._output(text[position:])

    def finish(self, ending: Exit, reports: Sequence[Path]) -> Iterable[Event]:
        return []

    def _output(self, text: str) -> Iterator[Event]:
        if text:
            yield Printed(text=text)

    def _events_of(self, kind: str, fields: dict[str, Any]) -> Iterator[Event]:
        self._nodes.has_workers |= fields.get("worker", "").startswith("gw")
        match kind:
            case "listed":
                yield Listed(keys=tuple(map(self._nodes.key, fields["nodes"])))
            case "began":
                worker = fields["worker"]
                captured = f"{self._scratch}/captured-{worker}-"
                key = self._nodes.key(fields["node"])
                yield Began(key=key, worker=worker, capture_files=captured)
            case "check_failed":
                yield CheckFailed(key=self._nodes.key(fields["node"]), message=fields["message"])
            case "ended":
                key = self._nodes.key(fields.pop("node"))
                outcome = Outcome(fields.pop("outcome"))
                failures = tuple(fields.pop("failures", ()))
                fields["inner_skips"] = tuple(fields.get("inner_skips", ()))
                yield Ended(result=Result(key=key, outcome=outcome, failures=failures, **fields))
            case "failed_outside_tests":
                yield FailedOutsideTests(**fields)
            case "met_floor":
                self._met_floor.add(fields["invocation"])
            case "finished":
                yield Finished(on_purpose=fields["on_purpose"])
