"""Watches a build or a suite in its session, to see whether it uses what its column says."""

from dataclasses import replace

from orchestrator.cuda import contents
from orchestrator.cuda.heading import AuditResult, Heading
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.session.shell import Shell, exports
from orchestrator.support.errors import OrchestrateError


class Audit:
    """Call `start`, add `tracing` to the prelude of the user's commands, then call a `finish`."""

    def __init__(self, shell: Shell, heading: Heading, source: str) -> None:
        self._shell = shell
        self._heading = heading
        self._source = source
        self._result = AuditResult()
        self.tracing = exports(contents.tracing(shell.scratch))

    def start(self, prelude: str) -> AuditResult:
        """Probes the OS, nvcc and the host compiler. Nothing should run if there are problems."""
        held = contents.parse(self._shell.ask(f"{prelude}\n{contents.PROBE_SCRIPT}"))
        self._result = AuditResult(contents=held, toolkit=held.toolkit)
        try:
            contents.check_toolkit(self._heading.axes["cuda"], held)
        except OrchestrateError as error:
            self._add_problem(str(error))
        return self._result

    def finish_build(self, prelude: str) -> AuditResult:
        """Judges a build, failed or not, and leaves no trace of the audit in the container."""
        self._read_traces(prelude)
        self._shell.ask(f"rm -f '{self._shell.scratch}'/traced.*")
        return self._result

    def finish_tests(self, prelude: str) -> AuditResult:
        """Judges a suite, after its last process."""
        libraries = contents.loaded_libraries(self._read_traces(prelude))
        self._result = replace(self._result, libraries=libraries)
        heading = self._heading
        problem = contents.library_problem(
            libraries,
            heading.axes["cuda"],
            self._result.contents,
            heading.driver,
            heading.forward_compat,
            heading.bundled,
        )
        self._add_problem(problem)
        return self._result

    def _read_traces(self, prelude: str) -> str:
        script = contents.traced_script(self._shell.scratch)
        traced = self._shell.ask(f"{prelude}\nunset LD_DEBUG\n{script}")
        if not self._heading.bundled:
            self._add_problem(contents.compiler_problem(traced, self._heading.axes["cuda"]))
        return traced

    def _add_problem(self, message: str) -> None:
        if message:
            problem = Problem(kind=ProblemKind.WRONG_TOOLKIT, message=message)
            self._result = replace(self._result, problems=(*self._result.problems, problem))
