"""Suites for a project with a Makefile."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from orchestrator.project.detect.build_files import (
    FIXED_NVCC,
    FIXED_TOOLKIT,
    dependency_settings,
    googletest_packages,
    nvcc_guard,
    read_without_comments,
)
from orchestrator.project.detect.makefile import GOOGLETEST, RECIPE_PREFIXES, Makefile
from orchestrator.project.detect.proposal import Proposal, as_script
from orchestrator.support.text import safe_name

_TEST_TARGETS = ("test", "check", "tests", "run_tests", "run-tests", "runtests", "unittest")
_INCLUDE = re.compile(r"^-?include\s+(.*)", re.MULTILINE)
_HIDES_FAILURE = re.compile(r"^@?-|\|\||\bif\b|&&.*;\s*done")
_IGNORED_STATUS = re.compile(r"\s*\|\|\s*true$")
_FOR_LOOP = re.compile(r"for (?P<variable>\w+) in (?P<words>[\w./ -]+);\s*do (?P<body>.*);\s*done")
_PLAIN_COMMAND = re.compile(r"[\w./=, -]+")

# `check NAME COMMAND...` runs a command as one test, and writes its JUnit file.
_CHECK_FUNCTION = (
    "check() {\n"
    "  name=$1; shift\n"
    """  if "$@"; then result=; else result='<failure message="it failed; see the log"/>'; fi\n"""
    """  echo "<testsuite><testcase classname='make' name='$name'>$result</testcase>"""
    """</testsuite>" >"$RESULTS_DIR/$name.xml"\n"""
    "}"
)


def propose_make(folder: Path, makefile_name: str) -> Proposal:
    """Suites that build with Make, and that run what its test target would run."""
    included = " ".join(_INCLUDE.findall(read_without_comments(folder, makefile_name))).split()
    makefile = Makefile(read_without_comments(folder, makefile_name, *included))
    targets = _test_targets(makefile)
    overrides = _toolkit_overrides(makefile)
    make = " ".join(["make", *map("=".join, overrides.items())])

    tests = _propose_tests(makefile, targets, make)
    if not tests.suites:
        return tests

    guard = nvcc_guard(_without_assignments(makefile.text, overrides))
    build = as_script([*guard.commands, _build_command(makefile, makefile_name, targets, make)])
    packages = []
    if GOOGLETEST.search(makefile.text):
        packages = googletest_packages(makefile.text)
    dependencies = dependency_settings(makefile.text, packages)

    suites = {}
    for name, suite in tests.suites.items():
        suites[name] = {**dependencies, "build": build, **suite}
    return Proposal(suites=suites, notes=tests.notes + guard.notes)


def _test_targets(makefile: Makefile) -> list[str]:
    """The targets that run the tests or, failing that, link them."""
    usual = [target for target in _TEST_TARGETS if target in makefile.rules]
    for target in usual:
        if makefile.test_lines(target):
            return [target]
    if usual:
        return usual[:1]

    test_programs = []
    for target in makefile.rules:
        if "test" in target.lower() and target in makefile.programs(target):
            test_programs.append(target)
    if test_programs:
        return test_programs
    if "run" in makefile.rules:
        return ["run"]
    if len(makefile.programs(makefile.default_goal)) == 1:
        return [makefile.default_goal]
    return []


def _toolkit_overrides(makefile: Makefile) -> dict[str, str]:
    """The cell's toolkit, for each variable that names a fixed one."""
    overrides = {}
    for name, value in makefile.variables.items():
        if re.fullmatch(f"{FIXED_TOOLKIT}/?", value):
            overrides[name] = '"${CUDA_HOME:-/usr/local/cuda}"'
        elif re.fullmatch(FIXED_NVCC, value):
            overrides[name] = "nvcc"
    return overrides


def _without_assignments(text: str, variables: Mapping[str, str]) -> str:
    for name in variables:
        text = re.sub(rf"(?m)^ *(export +)?{name}\s*[:?]*=.*", "", text)
    return text


def _build_command(
    makefile: Makefile, makefile_name: str, targets: Sequence[str], make: str
) -> str:
    goals: list[str] = []
    for target in (makefile.default_goal, *targets):
        goals += makefile.build_goals(target)
    goals = list(dict.fromkeys(goals))
    if not goals:
        # With a build of any kind, the host's compiled files stay out of the image.
        return "make --version"
    if "$" in " ".join(goals):
        # Only Make can expand these, so it gets them as a rule of its own.
        rule = shlex.quote(f"test-programs: {' '.join(goals)}")
        return f'echo {rule} | {make} -j"$JOBS" -f {makefile_name} -f - test-programs'
    return f'{make} -j"$JOBS" {shlex.join(goals)}'


def _propose_tests(makefile: Makefile, targets: Sequence[str], make: str) -> Proposal:
    """Suites that lack their build, or else a note on why there are none."""
    if not targets:
        return Proposal(notes=("the Makefile has no test or check target",))
    test_lines = []
    programs = []
    for target in targets:
        test_lines += makefile.test_lines(target)
        programs += makefile.programs(target)

    if commands := _test_commands(test_lines, list(dict.fromkeys(programs))):
        return _propose_commands(makefile, _by_test_name(commands))

    target = targets[0]
    if not test_lines:
        return Proposal(notes=(f"`make {target}` is not seen to run a test",))
    if any(map(_HIDES_FAILURE.search, test_lines)):
        return Proposal(notes=(f"`make {target}` may succeed when a test fails",))
    # A folder of the target's name would make it up to date, and a loop or a pipe would drop
    # a failure.
    strict_flags = f"--eval='.PHONY: {target}' SHELL=bash .SHELLFLAGS='-eo pipefail -c'"
    return _propose_checks({safe_name(target): f"{make} {strict_flags} {target}"})


def _propose_commands(makefile: Makefile, commands: Mapping[str, str]) -> Proposal:
    programs = map(_program_of, commands.values())
    if not all(map(makefile.links_googletest, programs)):
        return _propose_checks(commands)
    suites = {name: {"run": command, "framework": "gtest"} for name, command in commands.items()}
    return Proposal(suites=suites)


def _propose_checks(commands: Mapping[str, str]) -> Proposal:
    """One suite in which each command is a test."""
    script = [_CHECK_FUNCTION]
    for name, command in commands.items():
        script.append(f"check {name} {command}")
    note = "each command of the suite `make` is one test, judged by its exit status alone"
    return Proposal(suites={"make": {"run": as_script(script)}}, notes=(note,))


def _test_commands(test_lines: Sequence[str], programs: Sequence[str]) -> list[str]:
    """The tests as plain calls of the programs; none if the recipe does anything else."""
    if not test_lines:
        named_as_tests = [program for program in programs if "test" in program.lower()]
        return [f"./{program}" for program in named_as_tests or programs]
    commands = []
    for line in test_lines:
        for command in _unrolled(_IGNORED_STATUS.sub("", line.lstrip(RECIPE_PREFIXES))):
            if not _PLAIN_COMMAND.fullmatch(command) or _program_of(command) not in programs:
                return []
            commands.append("./" + command.removeprefix("./"))
    return commands


def _unrolled(line: str) -> list[str]:
    """The programs of a loop that only runs each of them, or else the line itself."""
    loop = _FOR_LOOP.fullmatch(line)
    if not loop:
        return [line]
    runs_its_variable = rf"(echo [^;]*;\s*)?(\./)?\$\${loop['variable']}(\s*(&& echo|\|\|)[^;]*)?"
    if re.fullmatch(runs_its_variable, loop["body"]):
        return loop["words"].split()
    return [line]


def _by_test_name(commands: Sequence[str]) -> dict[str, str]:
    """Each command under its program's name, with a number where that is used twice."""
    names = [safe_name(os.path.basename(_program_of(command))) for command in commands]
    by_name = {}
    for number, (name, command) in enumerate(zip(names, commands, strict=True), start=1):
        if names.count(name) > 1:
            name = f"{name}-{number}"
        by_name[name] = command
    return by_name


def _program_of(command: str) -> str:
    return os.path.normpath(command.split()[0])
