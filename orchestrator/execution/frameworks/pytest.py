"""pytest, through a small plugin that reports each test as it starts and ends."""

import json
import re
import secrets
import shlex
from collections.abc import Callable, Sequence
from typing import Any

from orchestrator.engines.shell import Shell
from orchestrator.execution.frameworks.base import Framework
from orchestrator.execution.process import Key, Process, Step
from orchestrator.model.outcomes import Outcome, Status
from orchestrator.results.junit_reader import JUnitReport
from orchestrator.support import files, limits

_PLUGIN = "orchestrate_pytest"


class Pytest(Framework):
    def __init__(self, shell: Shell, test_timeout: float, invocation: str) -> None:
        super().__init__(shell, test_timeout, invocation)
        shell.write(
            f"{_PLUGIN}.py",
            (files.SHIPPED / "images" / f"{_PLUGIN}.py").read_text(encoding="utf-8"),
        )
        self._token = secrets.token_hex(8)
        self._event = re.compile(rf"{self._token}(.*)\n")
        self._nodes: dict[Key, str] = {}
        self._has_workers = False

    def prelude(self, selected: bool) -> str:
        return f'export PYTHONUNBUFFERED=1 PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{shlex.quote(self.shell.scratch)}\n'

    def _plugin_arguments(self) -> list[str]:
        return [
            "-p",
            _PLUGIN,
            f"--orchestrate-token={self._token}",
            "--continue-on-collection-errors",
        ]

    def arguments(
        self, selection: Sequence[Key] | None, report: str, one_process: bool
    ) -> list[str]:
        arguments = [*self._plugin_arguments(), f"--junitxml={report}"]
        if selection is not None:
            nodes = json.dumps([self._nodes[key] for key in selection])
            arguments.append(f"--orchestrate-select={self.shell.write('selection', nodes)}")
        return arguments + (["-n0"] if one_process and self._has_workers else [])

    def listing_arguments(self) -> list[str]:
        return [*self._plugin_arguments(), "--collect-only", "-qq"]

    def read_listing(self, text: str, process: Process) -> None:
        self.read(text, process)

    def _key(self, node: str) -> Key:
        """As pytest's own JUnit files name it."""
        path, bracket, parameters = node.partition("[")
        names = path.split("::")
        names[0] = names[0].removesuffix(".py").replace("/", ".")
        key = (".".join(names[:-1]), names[-1] + bracket + parameters)
        self._nodes[key] = node
        return key

    def read(self, text: str, process: Process) -> str:
        process.is_watched = True
        parts = self._event.split(text)
        for index, part in enumerate(parts):
            if index % 2 == 0:
                process.printed(part)
                continue
            try:
                self._take(json.loads(part), process)
            except ValueError:  # another process wrote into the middle of it
                process.problems.append(
                    (Status.ERROR, "a test's own output garbled pytest's report")
                )
        return "".join(parts[::2])

    def _take(self, event: dict[str, Any], process: Process) -> None:
        kind = event.pop("event")
        self._has_workers |= event.get("worker", "").startswith("gw")
        if kind == "listed":
            process.listed = process.listed or []
            process.listed += map(self._key, event["nodes"])
        elif kind == "began":
            process.began(self._key(event["node"]), event["worker"])
        elif kind == "ended":
            process.ended(
                Step(self._key(event.pop("node")), Outcome(event.pop("outcome")), **event)
            )
        elif kind == "finished":
            # pytest.exit() and Ctrl-C end the session in good order, but leave a test unfinished.
            process.finished = not process.running
            process.stopped_on_purpose = event["on_purpose"]

    def conclude(self, process: Process, report: Callable[[], JUnitReport | None]) -> None:
        if process.stopped_on_purpose:
            process.running.clear()
        if not process.finished:
            # What pytest had captured of the tests that were running; the plugin keeps it in named files.
            for key, running in process.running.items():
                captures = (
                    f"{shlex.quote(self.shell.scratch)}/captured-{shlex.quote(running.worker)}-*"
                )
                last = self.shell.ask(
                    f'for file in {captures}; do tail -c {limits.OUTPUT_CHARS // 4} "$file" 2>&-; done'
                )
                process.printed(last, key)
            self.shell.ask(f"rm -f {shlex.quote(self.shell.scratch)}/captured-*")
