"""Watches a build or a suite in its session, to see whether it uses what its column says.

This module gathers the evidence, and the modules of cuda/ judge it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from orchestrator.cuda import binaries, contents, libraries, tools
from orchestrator.cuda.binaries import Binary, Layout
from orchestrator.cuda.heading import AuditResult, Heading
from orchestrator.cuda.libraries import LoadedLibraries
from orchestrator.model.problems import Problem
from orchestrator.session import locate, toolchain, watch
from orchestrator.session.binaries import read_binaries, read_compilers, read_heads
from orchestrator.session.libraries import find_loaded
from orchestrator.session.locate import Packages, Place
from orchestrator.session.own_code import judge_own_code
from orchestrator.session.shell import Shell
from orchestrator.session.watch import Sightings, Watch
from orchestrator.support import templates, versions

# CMake tries compilers here, and keeps what they made.
_CMAKE_TRIALS = ("/CompilerId", "/CMakeScratch/", "/CMakeTmp/")


class Audit:
    """Call `start`, add `tracing` to the prelude of the user's commands, then call a `finish`.

    Each call gives all that has been found so far. `source` is the folder of the suite's files.
    """

    def __init__(self, shell: Shell, heading: Heading, source: str) -> None:
        self._shell = shell
        self._heading = heading
        self._source = source
        self._cuda = heading.axes["cuda"]
        self._watch = Watch(shell)
        self._result = AuditResult()
        self.tracing = self._watch.tracing

    def start(self, prelude: str, *, for_build: bool = False) -> AuditResult:
        """Probes the OS, nvcc and the host compiler. Nothing should run if there are problems."""
        axes = self._heading.axes
        probe = templates.render("audit-probe.sh", machine="platform" in axes)
        output = self._shell.ask(f"{prelude}\n{probe}")
        held = contents.parse(output)
        self._result = replace(self._result, contents=held, toolkit=held.toolkit)
        fields = contents.probed_fields(output)
        if tool := fields.get("lacks"):
            self._add([], [f"the image has no {tool}, so not all that the suite used is checked"])
        self._add([contents.toolkit_problem(self._cuda, held)])
        self._add([tools.platform_problem(axes, fields.get("machine", ""))])
        if not self._result.problems:
            seconds = watch.BUILD_SAMPLE_SECONDS if for_build else watch.TEST_SAMPLE_SECONDS
            self._watch.start(seconds)
        return self._result

    def finish_build(self, prelude: str) -> AuditResult:
        """Judges what a build made, failed or not. Nothing of the audit is left in the session."""
        seen = self._watch.stop()
        place = locate.find_place(self._shell, prelude, self._source)
        listed = locate.list_files(self._shell, place.source)
        written = [file.path for file in listed if file.modified > seen.since]
        heads = read_heads(self._shell, written)
        packages = locate.find_packages(self._shell, heads)
        own = {}
        for path in self._own_files(heads, place, packages):
            if not _is_vendors_library(path, place.source):
                own[path] = heads[path]
        self._judge_binaries(read_binaries(self._shell, own, own), place, packages)
        # `bundled` is about what the tests load. The build's nvcc must be the cell's all the same.
        strict = replace(self._heading, bundled=False)
        self._judge_tools(seen, place, strict, self._compilers_of_objects(own, place))
        return self._result

    def finish_tests(self, prelude: str) -> AuditResult:
        """Judges the programs that a suite ran and the libraries that they loaded."""
        seen = self._watch.stop()
        place = locate.find_place(self._shell, prelude, self._source)
        real_paths = locate.resolve(self._shell, seen.programs | seen.libraries, place)
        real_paths.update({path: [path] for path in seen.mapped})
        files = set().union(*real_paths.values())
        packages = locate.find_packages(self._shell, files)

        programs: set[str] = set()
        for name in seen.programs:
            programs.update(real_paths[name])
        own_paths = []
        for path in self._own_files(files, place, packages):
            if path in programs or not _is_vendors_library(path, place.source):
                own_paths.append(path)
        own = read_binaries(self._shell, own_paths)

        loaded = find_loaded(self._shell, seen, real_paths, packages)
        self._judge_libraries(loaded, own, place.source)
        self._judge_binaries(own, place, packages)
        self._judge_tools(seen, place, self._heading, [])
        return self._result

    def _layout(self, place: Place, packages: Packages) -> Layout:
        return Layout(
            source=place.source,
            toolkit=self._result.contents.root,
            conda_prefixes=packages.conda_prefixes.union([place.conda_prefix]),
        )

    def _own_files(self, paths: Iterable[str], place: Place, packages: Packages) -> list[str]:
        layout = self._layout(place, packages)
        own = []
        for path in sorted(paths):
            is_installed = binaries.is_installed(path, layout)
            if path in packages.built_here or not is_installed:
                own.append(path)
        return own

    def _judge_binaries(self, own: Sequence[Binary], place: Place, packages: Packages) -> None:
        layout = self._layout(place, packages)
        judgement = judge_own_code(self._shell, own, self._heading, layout, place)
        self._add(judgement.problems, judgement.notes)
        for binary in own:
            self._verify_by([code.toolkit for code in binary.device_code])

    def _compilers_of_objects(self, heads: Mapping[str, bytes], place: Place) -> list[tools.Tool]:
        """The objects show their compiler even when they came from the compiler cache."""
        if not toolchain.has_compiler_axis(self._heading):
            return []
        compiled = {}
        for path, head in heads.items():
            is_trial = any(folder in path for folder in _CMAKE_TRIALS)
            if not is_trial and not binaries.is_prebuilt(path, place.source, self._heading):
                compiled[path] = head
        compilers = []
        for compiler in read_compilers(self._shell, compiled):
            name = binaries.shown_path(compiler.evidence, place.source)
            compilers.append(replace(compiler, evidence=f"it compiled {name}"))
        return compilers

    def _judge_tools(
        self, seen: Sightings, place: Place, heading: Heading, known: list[tools.Tool]
    ) -> None:
        own_nvcc = self._result.contents.nvcc_path
        ran = known + toolchain.tools_that_ran(self._shell, seen, place, heading, own_nvcc)
        self._add([tools.nvcc_problem(self._cuda, ran)])
        self._add(tools.axis_problems(self._heading.axes, ran))

    def _judge_libraries(self, loaded: LoadedLibraries, own: Sequence[Binary], source: str) -> None:
        judgement = libraries.judge_libraries(loaded, self._heading, self._result.contents, source)
        self._add(judgement.problems, judgement.notes)
        for library in loaded.all:
            if len(library.toolkits) == 1:
                self._verify_by(library.toolkits)
        listed = {*self._result.libraries, *loaded.all}
        if self._heading.bundled:
            # Reports then claim only what was loaded, and a static runtime is part of that.
            listed.update(libraries.static_runtimes(own))
        self._result = replace(self._result, libraries=libraries.in_order(listed))

    def _verify_by(self, toolkits: Collection[str]) -> None:
        """Code from the cell's toolkit verifies a column that has no nvcc."""
        minor = versions.minor_of(self._cuda)
        if minor in toolkits:
            self._result = replace(self._result, toolkit=minor)

    def _add(self, problems: Iterable[Problem | None], notes: Iterable[str] = ()) -> None:
        all_problems = dict.fromkeys([*self._result.problems, *filter(None, problems)])
        all_notes = dict.fromkeys([*self._result.notes, *notes])
        self._result = replace(self._result, problems=tuple(all_problems), notes=tuple(all_notes))


def _is_vendors_library(path: str, source: str) -> bool:
    """CUDA's libraries have rules of their own. An image's others, as its MPI, are under /opt."""
    is_images = path.startswith("/opt/") and not path.startswith(f"{source}/")
    return is_images or libraries.is_cuda_library(path)
