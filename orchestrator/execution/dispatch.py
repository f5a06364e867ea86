"""Gets a suite the GPUs or cores it needs, runs its parts, and judges what they found."""

import itertools
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from orchestrator.build.recipe import Recipe
from orchestrator.cuda import compatibility
from orchestrator.cuda.hardware import Device
from orchestrator.engines.base import GRACE_SECONDS, Built, Image, Request
from orchestrator.execution.context import Context, passed_variables, secrets_of
from orchestrator.execution.fleet import Station
from orchestrator.execution.placement import Placement
from orchestrator.execution.reruns import SuiteRun, after
from orchestrator.execution.suite import run_suite
from orchestrator.execution.task import Observed, Task
from orchestrator.execution.trouble import Troubles
from orchestrator.model.outcomes import FAILING, Status
from orchestrator.model.results import SuiteResult
from orchestrator.model.verdict import judged
from orchestrator.support import limits
from orchestrator.support.errors import EngineError, Evicted, Incompatible
from orchestrator.support.log import Log
from orchestrator.support.text import count, one_line, printable, safe_name
from orchestrator.support.threads import in_parallel

NO_MATCH = "no test matches --test"
_LEAST_SECONDS_PER_PART = 3
_RERUNS_AFTER_EVICTION = 2


@dataclass(frozen=True)
class Dispatch:
    context: Context
    placement: Placement
    station: Station
    recipe: Recipe
    image: Image

    def run(self, name: str) -> SuiteRun:
        run = self._run_once(name)
        for _ in range(_RERUNS_AFTER_EVICTION):
            if isinstance(run.broken, Evicted):
                self.context.progress.update(
                    self.placement.cell.id, f"running {name} again", str(run.broken)
                )
                run = after(run, self._run_once(name), f"before {run.broken}", explained=False)
        return run

    def _run_once(self, name: str) -> SuiteRun:
        cell, engine = self.placement.cell, self.station.engine
        suite = cell.suites[name]
        if not suite.gpu and engine.schedules_gpus:
            return self._run_parts(name, [[]], self.context.cores(engine, "test").budget)
        if not suite.gpu:
            with self.context.cores(engine, "test").share(len(self.context.unfinished)) as jobs:
                return self._run_parts(name, [[]], jobs)
        may_share = suite.gpu_memory and not engine.schedules_gpus
        run, shared = self._run_on_gpus(
            name, (suite.gpu_memory or 0) // limits.MIB if may_share else None
        )
        if shared and run.result.status is not Status.PASSED and not run.broken:
            self.context.progress.update(
                cell.id, f"{name} failed while sharing a GPU, and runs again alone"
            )
            return after(
                run, self._run_on_gpus(name, None)[0], "while sharing a GPU", explained=True
            )
        return run

    def _folder(self, name: str) -> str:
        return f"suites/{safe_name(name)}"

    def _run_on_gpus(self, name: str, mib: int | None) -> tuple[SuiteRun, bool]:
        context, cell, station = self.context, self.placement.cell, self.station
        suite, devices = cell.suites[name], len(station.hardware.devices)
        expected = context.timings.expected(cell.id, name)
        parts = 1
        if (
            suite.framework
            and suite.split
            and not (mib or context.options.tests or station.engine.schedules_gpus)
        ):
            parts = min(
                devices // max(1, station.unfinished) // suite.gpus,
                int(expected / _LEAST_SECONDS_PER_PART),
            )
        context.progress.update(cell.id, "waiting for a GPU")
        asked = time.monotonic()
        # An engine that schedules GPUs itself is only asked for one session.
        needed = 1 if station.engine.schedules_gpus else suite.gpus
        with station.pool.lease(needed, mib, expected, parts * needed) as lease:
            waited = time.monotonic() - asked
            groups = [
                lease.devices[start : start + needed]
                for start in range(0, len(lease.devices), needed)
            ]
            if station.engine.schedules_gpus:
                groups = [lease.devices * suite.gpus]
            jobs = max(1, context.cores(station.engine, "test").budget * suite.gpus // devices)
            run = self._run_parts(name, groups, jobs)
            return replace(run, wait_seconds=waited + run.wait_seconds), lease.shared

    def request(self, name: str, devices: Sequence[Device], lifetime: float) -> Request:
        cell = self.placement.cell

        def stage(doing: str) -> None:
            self.context.progress.update(cell.id, doing)

        return Request(
            cell,
            name,
            self.recipe.unit_of[name].name,
            self.station.hardware,
            devices,
            lifetime,
            stage,
        )

    def source(self, name: str) -> str:
        unit = self.recipe.unit_of[name]
        return f"{self.image.roots[unit.name]}/{unit.folder}"

    def variables(self, name: str, jobs: int) -> dict[str, str]:
        cell = self.placement.cell
        return {
            "JOBS": str(jobs),
            **cell.variables(),
            **self.recipe.variables,
            **cell.suites[name].env,
        }

    def _run_parts(self, name: str, groups: Sequence[Sequence[Device]], jobs: int) -> SuiteRun:
        context, cell = self.context, self.placement.cell
        suite, results = cell.suites[name], itertools.count(1)
        seconds: list[float] = []
        attempt = context.next_attempt(cell.id, self._folder(name))
        again = f"attempt{attempt}-" if attempt > 1 else ""

        def run_part(index: int) -> Observed:
            prefix = f"cells/{cell.id}/{self._folder(name)}/" + (
                f"part{index + 1}-" if index else ""
            )
            with Log(context.folder.file(f"{prefix}run.log"), secrets_of(cell)) as log:
                task = Task(
                    self.request(name, groups[index], suite.timeout + GRACE_SECONDS),
                    suite,
                    self.source(name),
                    self.recipe.unit_of[name].sources.paths,
                    self.variables(name, jobs) | passed_variables(cell),
                    self.placement.verdict.mode == compatibility.FORWARD,
                    context.options.tests,
                    (index, len(groups)),
                    log,
                    lambda file: context.folder.file(prefix + again + file),
                    lambda: context.progress.update(
                        cell.id, f"running {name}", count(next(results), "result")
                    ),
                )
                try:
                    with self.station.engine.start(self.image, task.request) as shell:
                        context.progress.update(cell.id, f"running {name}")
                        began = time.monotonic()
                        observed = run_suite(shell, task)
                        seconds.append(time.monotonic() - began)
                except EngineError as error:
                    observed = Observed(Troubles(suite.timeout))
                    observed.troubles.add_error(error)
                for trouble in observed.troubles.found:
                    log.note(trouble.reason)
                return observed

        started = time.monotonic()
        run = self._judge(name, in_parallel(run_part, range(len(groups))))
        if run.cases and not context.options.tests:
            context.timings.record(cell.id, name, sum(seconds))
        longest = max(seconds, default=0.0)
        queued = time.monotonic() - started - longest if self.station.engine.schedules_gpus else 0.0
        return replace(run, result=replace(run.result, seconds=longest), wait_seconds=queued)

    def _judge(self, name: str, parts: list[Observed]) -> SuiteRun:
        cell = self.placement.cell
        suite, hide = cell.suites[name], secrets_of(cell).hide
        allow_flaky = cell.settings.allow_flaky if suite.allow_flaky is None else suite.allow_flaky
        # Each part reports the same modules that failed to import.
        merged = sorted(
            (case for part in parts for case in part.cases),
            key=lambda case: case.outcome in FAILING,
        )
        cases = (
            parts[0].cases
            if len(parts) == 1
            else list({case[:2]: case for case in merged}.values())
        )
        troubles = [trouble for part in parts for trouble in part.troubles.found]
        by_tests = judged(
            SuiteResult(name=name, allow_flaky=allow_flaky), (case.outcome for case in cases)
        )
        status, reason = by_tests.status, by_tests.reason
        refused = any(isinstance(part.troubles.broken, Incompatible) for part in parts)
        if refused:
            status = Status.INCOMPATIBLE
        elif any(part.troubles.is_void for part in parts):
            status = Status.ERROR
        elif troubles:
            failed = Status.FAILED in (status, *(trouble.status for trouble in troubles))
            status = Status.FAILED if failed else Status.ERROR
        elif (
            self.context.options.tests
            and not cases
            and all(part.nothing_selected for part in parts)
        ):
            status, reason = Status.NOT_RUN, NO_MATCH
        reasons = list(dict.fromkeys(trouble.reason for trouble in troubles))
        result = SuiteResult(
            name=name,
            status=status,
            reason=one_line(hide("; ".join(reasons[:5])), 2000) or reason,
            output=printable(
                hide(next((trouble.output for trouble in troubles if trouble.output), ""))
            )[-limits.OUTPUT_CHARS :],
            excused=status is Status.NOT_RUN or (refused and cell.settings.incompatible == "skip"),
            complete=all(part.troubles.complete for part in parts),
            allow_flaky=allow_flaky,
            bundled_libraries=suite.cuda_libraries == "bundled",
            gpu=suite.gpu,
            build_seconds=self.image.builds.get(self.recipe.unit_of[name].name, Built()).seconds,
            log=f"cells/{cell.id}/{self._folder(name)}/run.log",
        )
        broken = next((part.troubles.broken for part in parts if part.troubles.broken), None)
        libraries = [library for part in parts for library in part.libraries]
        return SuiteRun(
            result, cases, parts[0].contents, libraries, broken=broken, hardware=parts[0].hardware
        )
