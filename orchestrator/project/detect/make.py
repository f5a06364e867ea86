"""Suites for a project with a Makefile."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.project.detect.proposal import (
    FIXED_TOOLKIT,
    Proposal,
    as_script,
    compiler_guard,
    googletest,
    read_text,
    suite_needs,
)
from orchestrator.support.text import safe_name

_TEST_TARGETS = ("test", "check", "tests", "run_tests", "run-tests", "runtests", "unittest", "run")
_COMPILER = r"\S*(nvcc|\+\+|cc)(-[\d.]+)?|\S*clang|\$[({](NVCC|CXX|CC|LINK\.\w+)[)}]"
_RUNS_NO_TEST = re.compile(
    rf"({_COMPILER}|echo|printf|mkdir|rm|cp|mv|ln|ar|cd|touch|\$\(RM\))(\s|$)"
)
_COMPILES = re.compile(r"(?=.*\s-o\s).*(\.(cu|cpp|cc|c|o)\b|\$[<^])")
_BARE_SUBMAKE = re.compile(r"(make|\$[({]MAKE[)}])(\s+-C\s*\S+)?(\s+all)?$")
_HIDES_FAILURE = re.compile(r"^@?-|\|\||\bif\b|&&.*;\s*done")
_CHECK = """check() {
  name=$1; shift
  if "$@"; then result=; else result='<failure message="it failed; see the log"/>'; fi
  echo "<testsuite><testcase classname='make' name='$name'>$result</testcase></testsuite>" >"$RESULTS_DIR/$name.xml"
}"""


@dataclass
class Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)

    @property
    def runs(self) -> list[str]:
        """The recipe's lines that do more than build."""
        return [line for line in self.recipe if not only_builds(line)]


def only_builds(line: str) -> bool:
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "''", line.lstrip("@-+ "))
    commands = filter(None, map(str.strip, re.split(r"&&|;", unquoted)))
    return all(
        _RUNS_NO_TEST.match(each) or _BARE_SUBMAKE.match(each) or _COMPILES.match(each)
        for each in commands
    )


class Makefile:
    """Plain variables and rules. What needs more of Make than that stays as it is written."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"[ \t]*\\\n\s*", " ", text)
        # Both branches count, so that no test is overlooked.
        self.text = re.sub(r"(?m)^ *(ifn?eq|ifn?def|else|endif)\b.*", "", self.text)
        self.variables: dict[str, str] = {}
        self.rules: dict[str, Rule] = {}
        assignments = re.findall(r"(?m)^ *(?:export +)?(\w+)[ \t]*([:?+]*)=[ \t]*(.*)", self.text)
        for name, kind, value in assignments:
            earlier = self.variables.get(name, "")
            self.variables[name] = (
                f"{earlier} {value}".strip() if kind == "+" else earlier or value.strip()
            )
        rules = re.findall(
            r"(?m)^([^\s:=][^:=\n]*)::?(?![:=])([^;\n]*);?(.*(?:\n+\t.*)*)", self.text
        )
        for targets, needs, recipe in rules:
            for target in self._words(targets) if "=" not in re.sub(r"\$\(.*\)", "", needs) else ():
                rule = self.rules.setdefault(target, Rule())
                rule.needs += [] if "%:" in needs else self._words(needs.replace("|", " "))
                lines = self.expand(recipe).replace("$@", target).splitlines()
                rule.recipe += [line.strip() for line in lines if line.strip()]

    def expand(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            known = self.variables.get(found[1], found[0])
            return found[0] if re.search(r"\$[({]\w+[\s:]", known) else known

        for _ in range(8):  # bounded, since a variable may name itself
            text = re.sub(r"(?<!\$)\$[({](\w+)[)}]", value, text)
        return text

    def _words(self, text: str) -> list[str]:
        return re.findall(r"(?:\$\((?:[^()]|\([^()]*\))*\)|\S)+", self.expand(text))

    def reached(self, target: str) -> list[str]:
        found = [target]
        for name in found:
            found += [need for need in self.rule(name).needs if need not in found]
        return found

    def rule(self, target: str) -> Rule:
        return self.rules.get(target, Rule())

    def runs(self, target: str) -> list[str]:
        """A rule for a file with a suffix generates that file, and is no test."""
        names = [
            name
            for name in self.reached(target)
            if not re.search(r"\.(h|cuh|hpp|cu|cpp|c|o|a|so)$", name)
        ]
        return [line for name in names for line in self.rule(name).runs]

    def programs(self, target: str) -> list[str]:
        found = []
        for name in self.reached(target):
            links = [
                line
                for line in self.rule(name).recipe
                if not re.search(r"\s-(c|dc|shared|lib|ptx)\b", line)
            ]
            found += re.findall(r"\s-o\s*([^\s;&]+)", " ".join(links))
            found += (
                [name]
                if not self.rule(name).recipe and not self.rule(name).needs and name != target
                else []
            )
        plain = (os.path.normpath(name) for name in found if re.fullmatch(r"[\w./-]+", name))
        return [
            name
            for name in dict.fromkeys(plain)
            if Path(name).suffix in ("", ".out", ".x", ".bin", ".exe")
        ]

    def to_build(self, target: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
        """The most of a target that can be made with no test running, as a build has no GPU."""
        if not self.runs(target):
            yield target
        elif target not in seen:
            for need in self.rule(target).needs:
                yield from self.to_build(need, (*seen, target))

    def links_googletest(self, program: str) -> bool:
        rules = [
            rule
            for rule in self.rules.values()
            if re.search(rf"-o\s*{re.escape(program)}(\s|$)", all_lines(rule))
        ]
        rules = rules or [
            rule for name, rule in self.rules.items() if "%" in name and "." not in name
        ]
        return any(re.search("gtest|gmock", all_lines(rule)) for rule in rules)

    def toolkit_overrides(self) -> dict[str, str]:
        ours = {
            rf"{FIXED_TOOLKIT}/?": '"${CUDA_HOME:-/usr/local/cuda}"',
            f"{FIXED_TOOLKIT}/bin/nvcc": "nvcc",
        }
        return {
            name: ours[p]
            for name, value in self.variables.items()
            for p in ours
            if re.fullmatch(p, value)
        }


def all_lines(rule: Rule) -> str:
    return " ".join([*rule.needs, *rule.recipe])


def propose_make(folder: Path, name: str, proposal: Proposal) -> None:
    included = " ".join(re.findall(r"(?m)^-?include\s+(.*)", read_text(folder, [name]))).split()
    makefile = Makefile(read_text(folder, [name, *included]))
    default = next((target for target in makefile.rules if not re.match(r"\.\w|.*%", target)), "")
    targets = [each for each in _TEST_TARGETS if each in makefile.rules]
    targets = sorted(targets, key=lambda each: each == "run" or not makefile.runs(each))[:1]
    if not targets or targets == ["run"]:
        named = [
            each
            for each in makefile.rules
            if "test" in each.lower() and each in makefile.programs(each)
        ]
        targets = named or targets or [default] * (len(makefile.programs(default)) == 1)
    overrides = makefile.toolkit_overrides()
    make = " ".join(["make", *(f"{variable}={value}" for variable, value in overrides.items())])
    suites = _make_suites(makefile, targets, make, proposal.notes)
    if not suites:
        return
    goals = dict.fromkeys(
        goal for target in (default, *targets) for goal in makefile.to_build(target)
    )
    # With a build of any kind, the host's compiled files stay out of the image.
    build = f'{make} -j"$JOBS" {shlex.join(goals)}' if goals else "make --version"
    if any("$" in goal for goal in goals):
        rule = shlex.quote(f"test-programs: {' '.join(goals)}")
        build = f'echo {rule} | {make} -j"$JOBS" -f {name} -f - test-programs'
    assigned = "|".join(overrides) or "$^"
    guard = compiler_guard(
        re.sub(rf"(?m)^ *(export +)?({assigned})\s*[:?]*=.*", "", makefile.text), proposal
    )
    needs = suite_needs(
        makefile.text, googletest(makefile.text) if re.search("gtest|gmock", makefile.text) else []
    )
    proposal.suites |= {
        key: {**needs, "build": as_script([*guard, build]), **suite}
        for key, suite in suites.items()
    }


def _make_suites(
    makefile: Makefile, targets: Sequence[str], make: str, notes: list[str]
) -> dict[str, dict[str, str]]:
    runs = [line for target in targets for line in makefile.runs(target)]
    programs = list(
        dict.fromkeys(program for target in targets for program in makefile.programs(target))
    )
    if runs:
        commands = _direct_commands(runs, programs)
    else:
        commands = [
            f"./{each}"
            for each in [each for each in programs if "test" in each.lower()] or programs
        ]
    called = [os.path.normpath(command.split()[0]) for command in commands]
    labels = [safe_name(os.path.basename(program)) for program in called]
    labels = [
        f"{label}-{at}" if labels.count(label) > 1 else label for at, label in enumerate(labels, 1)
    ]
    if commands and all(map(makefile.links_googletest, called)):
        return {
            label: {"run": run, "framework": "gtest"}
            for label, run in zip(labels, commands, strict=True)
        }
    if commands:
        checks = [
            f"check {label} {command}" for label, command in zip(labels, commands, strict=True)
        ]
    elif runs and not any(map(_HIDES_FAILURE.search, runs)):
        # A folder of the target's name would make it up to date, and a loop or a pipe would drop a failure.
        strictly = f"--eval='.PHONY: {targets[0]}' SHELL=bash .SHELLFLAGS='-eo pipefail -c'"
        checks = [f"check {safe_name(targets[0])} {make} {strictly} {targets[0]}"]
    else:
        trouble = "may succeed when a test fails" if runs else "is not seen to run a test"
        notes.append(
            f"`make {targets[0]}` {trouble}"
            if targets
            else "the Makefile has no test or check target"
        )
        return {}
    notes.append("each command of the suite `make` is one test, judged by its exit status alone")
    return {"make": {"run": as_script([_CHECK, *checks])}}


def _direct_commands(lines: Sequence[str], programs: Sequence[str]) -> list[str]:
    """The recipe as plain calls of its programs, or nothing if it does anything else."""
    commands: list[str] = []
    for line in (re.sub(r"\s*\|\|\s*true$", "", each.lstrip("@-+ ")) for each in lines):
        loop = re.fullmatch(r"for (\w+) in ([\w./ -]+);\s*do (.*);\s*done", line)
        if loop and re.fullmatch(
            rf"(echo [^;]*;\s*)?(\./)?\$\${loop[1]}(\s*(&& echo|\|\|)[^;]*)?", loop[3]
        ):
            commands += loop[2].split()
        else:
            commands.append(line)
    if all(
        re.fullmatch(r"[\w./=, -]+", each) and os.path.normpath(each.split()[0]) in programs
        for each in commands
    ):
        return [f"./{each.removeprefix('./')}" for each in commands]
    return []
