"""Looks at a project, and proposes its suites. It only reads: none of the project's code runs here."""

import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orchestrator.build.selection import select
from orchestrator.errors import InputError
from orchestrator.text import safe_name

_VENDORED = re.compile(
    r"(^|/)(\.[^/]+|(third|3rd)[_-]?party|extern(als?)?|vendor|_?deps|submodules|googletest[^/]*|site-packages)/", re.I
)
_LIBRARIES = {name: name for name in ("cublas", "cusparse", "cusolver", "cufft", "curand", "nvrtc", "nvjpeg")}
_LIBRARIES |= {r"(::|-l)npp": "npp", r"cuda_driver|-lcuda\b": "driver"}
_FIXED_TOOLKIT = r"/(?:usr/local|opt)/cuda[\w.-]*"


@dataclass
class Proposal:
    suites: dict[str, dict[str, Any]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cuda_major: str = ""  # set where the project's dependencies allow only one


def propose(folder: Path, containers: bool = True) -> Proposal:
    names = [n for n in select(folder, (), for_build=True) if not _VENDORED.search(n) and (folder / n).is_file()]
    proposal = Proposal()
    if "CMakeLists.txt" in names:
        _cmake(folder, names, proposal)
    makefile = next((name for name in ("GNUmakefile", "makefile", "Makefile") if name in names), "")
    if makefile and not proposal.suites:
        _make(folder, makefile, proposal)
    candidates = [name for name in names if re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", name)]
    if any(re.search(r"def test", _read(folder, [name])) for name in candidates):
        _pytest(folder, containers, proposal)
    return proposal


def _read(folder: Path, names: Iterable[str]) -> str:
    paths = (folder / name for name in names)
    text = "\n".join(path.read_text(encoding="utf-8-sig", errors="replace") for path in paths if path.is_file())
    return re.sub(r"(?m)(^|[ \t]+)#.*", "", text)


def _needs(text: str, packages: list[str]) -> dict[str, list[str]]:
    libraries = [name for pattern, name in _LIBRARIES.items() if re.search(pattern, text, re.I)]
    return {key: value for key, value in {"packages": packages, "libraries": libraries}.items() if value}


def _googletest(text: str) -> list[str]:
    """Its newer releases refuse older C++ standards."""
    standards = set(re.findall(r"(?:std[= ](?:c|gnu)\+\+|_STANDARD\s+)(\d\d)", text))
    limit = "<1.13" if "11" in standards else "<1.17" if "14" in standards else ""
    return [name + limit for name in ("gtest", "gmock") if name == "gtest" or name in text.lower()]


def _compiler_guard(text: str, proposal: Proposal) -> list[str]:
    """Without containers, a fixed path is the host's toolkit, and every cell would test that one."""
    fixed = re.search(f"{_FIXED_TOOLKIT}/bin/nvcc", text)
    if not fixed:
        return []
    proposal.notes.append(f"the project names {fixed[0]}, so its build fails in a cell whose nvcc is elsewhere")
    complaint = f"error: the project names {fixed[0]}, which is not the nvcc of this cell"
    return [f'[ {fixed[0]} -ef "$(command -v nvcc)" ] || {{ echo "{complaint}"; exit 1; }}']


def _lines(commands: Sequence[str]) -> str:
    return commands[0] if len(commands) == 1 else "".join(f"{command}\n" for command in commands)


# CMake

_ENABLES_TESTING = re.compile(r"enable_testing\s*\(|include\s*\(\s*CTest\s*\)", re.I)
_TEST_OPTION = re.compile(r"(^|_)(UNIT)?TEST(S|ING)?$|(USE|WITH|ENABLE|BUILD)_(CUDA|GPU)$|(^|_)CUDA$", re.I)
_NEGATION = re.compile(r"(^|_)(NO|DISABLE|SKIP|WITHOUT|INSTALL)_", re.I)
_CMAKE_PACKAGES = {
    "benchmark": "benchmark",
    "boost": "libboost-devel",
    "catch2": "catch2",
    "doctest": "doctest",
    "eigen3": "eigen",
    "fmt": "fmt",
    "nlohmann_json": "nlohmann_json",
    "spdlog": "spdlog",
    "zlib": "zlib",
}


def _cmake(folder: Path, names: Sequence[str], proposal: Proposal) -> None:
    scripts = {name: _read(folder, [name]) for name in names if name.endswith(("CMakeLists.txt", ".cmake"))}
    roots = _ctest_folders(scripts)
    if not roots:
        proposal.notes.append("CMakeLists.txt has no tests for CTest; add enable_testing() and add_test()")
        return
    text = "\n".join(scripts.values())
    found = {name.lower() for name in re.findall(r"find_package\s*\(\s*(\w+)", text, re.I)}
    packages = ["cmake", *(package for name, package in _CMAKE_PACKAGES.items() if name in found)]
    packages += _googletest(text) if "gtest" in found else []
    packages += ["git"] if re.search("GIT_REPOSITORY|CPMAddPackage", text) else []
    compiler = re.search(r"set\s*\(\s*CMAKE_CUDA_COMPILER\s[^)]*", text, re.I)
    yields = compiler and re.search(r"NOT\s+(DEFINED\s+)?CMAKE_CUDA_COMPILER\b", text)
    switches = _cmake_switches(text) + (["-DCMAKE_CUDA_COMPILER=nvcc"] if yields else [])
    guard = _compiler_guard(compiler[0], proposal) if compiler and not yields else []
    if re.search(r"CUDA_ARCHITECTURES\s+\"?native", text) and "DEFINED CMAKE_CUDA_ARCHITECTURES" not in text:
        proposal.notes.append("builds have no GPU, so the architecture `native` cannot be found; leave it unset")
    build = _lines([*guard, " ".join(["cmake -S . -B build", *switches]), 'cmake --build build -j "$JOBS"'])
    for root in roots:
        proposal.suites["ctest" if len(roots) == 1 else safe_name(root)] = {
            **_needs(text, packages),
            "build": build,
            "workdir": os.path.normpath(f"build/{root}"),
            "run": "ctest",
            "framework": "ctest",
        }


def _ctest_folders(scripts: dict[str, str]) -> list[str]:
    """CTest sees only the tests at and below a folder that enables testing."""
    enabling = [name for name, text in scripts.items() if _ENABLES_TESTING.search(text)]
    folders = {os.path.dirname(name) for name in enabling if name.endswith("CMakeLists.txt")}
    if "" in folders or (enabling and not folders):
        return [""]
    return sorted(each for each in folders if not any(each.startswith(f"{other}/") for other in folders))


def _cmake_switches(text: str) -> list[str]:
    """Tests or CUDA that stayed switched off would make a pass mean nothing."""
    options = dict.fromkeys(re.findall(r"option\s*\(\s*(\w+)", text, re.I))
    switches = [f"-D{name}=ON" for name in options if _TEST_OPTION.search(name) and not _NEGATION.search(name)]
    if "CMAKE_CUDA_ARCHITECTURES" in text:
        switches.append('-DCMAKE_CUDA_ARCHITECTURES="$CUDAARCHS"')
    if re.search(r"cmake_minimum_required\s*\(\s*VERSION\s+(2|3\.[0-4])\b|FetchContent", text, re.I):
        switches.append("-DCMAKE_POLICY_VERSION_MINIMUM=3.5")  # CMake 4 refuses older projects without it
    return switches


# Make

_TEST_TARGETS = ("test", "check", "tests", "run_tests", "run-tests", "runtests", "unittest", "run")
_COMPILER = r"\S*(nvcc|\+\+|cc)(-[\d.]+)?|\S*clang|\$[({](NVCC|CXX|CC|LINK\.\w+)[)}]"
_RUNS_NO_TEST = re.compile(rf"({_COMPILER}|echo|printf|mkdir|rm|cp|mv|ln|ar|cd|touch|\$\(RM\))(\s|$)")
_COMPILES = re.compile(r"(?=.*\s-o\s).*(\.(cu|cpp|cc|c|o)\b|\$[<^])")
_BARE_SUBMAKE = re.compile(r"(make|\$[({]MAKE[)}])(\s+-C\s*\S+)?(\s+all)?$")
_HIDES_FAILURE = re.compile(r"^@?-|\|\||\bif\b|&&.*;\s*done")
_CHECK = """check() {
  name=$1; shift
  if "$@"; then result=; else result='<failure message="it failed; see the log"/>'; fi
  echo "<testsuite><testcase classname='make' name='$name'>$result</testcase></testsuite>" >"$RESULTS_DIR/$name.xml"
}"""


@dataclass
class _Rule:
    needs: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)

    @property
    def runs(self) -> list[str]:
        """The recipe's lines that do more than build."""
        return [line for line in self.recipe if not _only_builds(line)]


def _only_builds(line: str) -> bool:
    unquoted = re.sub(r"\"[^\"]*\"|'[^']*'", "''", line.lstrip("@-+ "))
    commands = filter(None, map(str.strip, re.split(r"&&|;", unquoted)))
    return all(_RUNS_NO_TEST.match(each) or _BARE_SUBMAKE.match(each) or _COMPILES.match(each) for each in commands)


class _Makefile:
    """Plain variables and rules. What needs more of Make than that stays as it is written."""

    def __init__(self, text: str) -> None:
        self.text = re.sub(r"[ \t]*\\\n\s*", " ", text)
        # Both branches count, so that no test is overlooked.
        self.text = re.sub(r"(?m)^ *(ifn?eq|ifn?def|else|endif)\b.*", "", self.text)
        self.variables: dict[str, str] = {}
        self.rules: dict[str, _Rule] = {}
        assignments = re.findall(r"(?m)^ *(?:export +)?(\w+)[ \t]*([:?+]*)=[ \t]*(.*)", self.text)
        for name, kind, value in assignments:
            earlier = self.variables.get(name, "")
            self.variables[name] = f"{earlier} {value}".strip() if kind == "+" else earlier or value.strip()
        rules = re.findall(r"(?m)^([^\s:=][^:=\n]*)::?(?![:=])([^;\n]*);?(.*(?:\n+\t.*)*)", self.text)
        for targets, needs, recipe in rules:
            for target in self._words(targets) if "=" not in re.sub(r"\$\(.*\)", "", needs) else ():
                rule = self.rules.setdefault(target, _Rule())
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

    def rule(self, target: str) -> _Rule:
        return self.rules.get(target, _Rule())

    def runs(self, target: str) -> list[str]:
        """A rule for a file with a suffix generates that file, and is no test."""
        names = [name for name in self.reached(target) if not re.search(r"\.(h|cuh|hpp|cu|cpp|c|o|a|so)$", name)]
        return [line for name in names for line in self.rule(name).runs]

    def programs(self, target: str) -> list[str]:
        found = []
        for name in self.reached(target):
            links = [line for line in self.rule(name).recipe if not re.search(r"\s-(c|dc|shared|lib|ptx)\b", line)]
            found += re.findall(r"\s-o\s*([^\s;&]+)", " ".join(links))
            found += [name] if not self.rule(name).recipe and not self.rule(name).needs and name != target else []
        plain = (os.path.normpath(name) for name in found if re.fullmatch(r"[\w./-]+", name))
        return [name for name in dict.fromkeys(plain) if Path(name).suffix in ("", ".out", ".x", ".bin", ".exe")]

    def to_build(self, target: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
        """The most of a target that can be made with no test running, as a build has no GPU."""
        if not self.runs(target):
            yield target
        elif target not in seen:
            for need in self.rule(target).needs:
                yield from self.to_build(need, (*seen, target))

    def links_googletest(self, program: str) -> bool:
        rules = [rule for rule in self.rules.values() if re.search(rf"-o\s*{re.escape(program)}(\s|$)", _all(rule))]
        rules = rules or [rule for name, rule in self.rules.items() if "%" in name and "." not in name]
        return any(re.search("gtest|gmock", _all(rule)) for rule in rules)

    def toolkit_overrides(self) -> dict[str, str]:
        ours = {rf"{_FIXED_TOOLKIT}/?": '"${CUDA_HOME:-/usr/local/cuda}"', f"{_FIXED_TOOLKIT}/bin/nvcc": "nvcc"}
        return {name: ours[p] for name, value in self.variables.items() for p in ours if re.fullmatch(p, value)}


def _all(rule: _Rule) -> str:
    return " ".join([*rule.needs, *rule.recipe])


def _make(folder: Path, name: str, proposal: Proposal) -> None:
    included = " ".join(re.findall(r"(?m)^-?include\s+(.*)", _read(folder, [name]))).split()
    makefile = _Makefile(_read(folder, [name, *included]))
    default = next((target for target in makefile.rules if not re.match(r"\.\w|.*%", target)), "")
    targets = [each for each in _TEST_TARGETS if each in makefile.rules]
    targets = sorted(targets, key=lambda each: each == "run" or not makefile.runs(each))[:1]
    if not targets or targets == ["run"]:
        named = [each for each in makefile.rules if "test" in each.lower() and each in makefile.programs(each)]
        targets = named or targets or [default] * (len(makefile.programs(default)) == 1)
    overrides = makefile.toolkit_overrides()
    make = " ".join(["make", *(f"{variable}={value}" for variable, value in overrides.items())])
    suites = _make_suites(makefile, targets, make, proposal.notes)
    if not suites:
        return
    goals = dict.fromkeys(goal for target in (default, *targets) for goal in makefile.to_build(target))
    # With a build of any kind, the host's compiled files stay out of the image.
    build = f'{make} -j"$JOBS" {shlex.join(goals)}' if goals else "make --version"
    if any("$" in goal for goal in goals):
        rule = shlex.quote(f"test-programs: {' '.join(goals)}")
        build = f'echo {rule} | {make} -j"$JOBS" -f {name} -f - test-programs'
    assigned = "|".join(overrides) or "$^"
    guard = _compiler_guard(re.sub(rf"(?m)^ *(export +)?({assigned})\s*[:?]*=.*", "", makefile.text), proposal)
    needs = _needs(makefile.text, _googletest(makefile.text) if re.search("gtest|gmock", makefile.text) else [])
    proposal.suites |= {key: {**needs, "build": _lines([*guard, build]), **suite} for key, suite in suites.items()}


def _make_suites(makefile: _Makefile, targets: Sequence[str], make: str, notes: list[str]) -> dict[str, dict[str, str]]:
    runs = [line for target in targets for line in makefile.runs(target)]
    programs = list(dict.fromkeys(program for target in targets for program in makefile.programs(target)))
    if runs:
        commands = _direct_commands(runs, programs)
    else:
        commands = [f"./{each}" for each in [each for each in programs if "test" in each.lower()] or programs]
    called = [os.path.normpath(command.split()[0]) for command in commands]
    labels = [safe_name(os.path.basename(program)) for program in called]
    labels = [f"{label}-{at}" if labels.count(label) > 1 else label for at, label in enumerate(labels, 1)]
    if commands and all(map(makefile.links_googletest, called)):
        return {label: {"run": run, "framework": "gtest"} for label, run in zip(labels, commands, strict=True)}
    if commands:
        checks = [f"check {label} {command}" for label, command in zip(labels, commands, strict=True)]
    elif runs and not any(map(_HIDES_FAILURE.search, runs)):
        # A folder of the target's name would make it up to date, and a loop or a pipe would drop a failure.
        strictly = f"--eval='.PHONY: {targets[0]}' SHELL=bash .SHELLFLAGS='-eo pipefail -c'"
        checks = [f"check {safe_name(targets[0])} {make} {strictly} {targets[0]}"]
    else:
        trouble = "may succeed when a test fails" if runs else "is not seen to run a test"
        notes.append(f"`make {targets[0]}` {trouble}" if targets else "the Makefile has no test or check target")
        return {}
    notes.append("each command of the suite `make` is one test, judged by its exit status alone")
    return {"make": {"run": _lines([_CHECK, *checks])}}


def _direct_commands(lines: Sequence[str], programs: Sequence[str]) -> list[str]:
    """The recipe as plain calls of its programs, or nothing if it does anything else."""
    commands: list[str] = []
    for line in (re.sub(r"\s*\|\|\s*true$", "", each.lstrip("@-+ ")) for each in lines):
        loop = re.fullmatch(r"for (\w+) in ([\w./ -]+);\s*do (.*);\s*done", line)
        if loop and re.fullmatch(rf"(echo [^;]*;\s*)?(\./)?\$\${loop[1]}(\s*(&& echo|\|\|)[^;]*)?", loop[3]):
            commands += loop[2].split()
        else:
            commands.append(line)
    if all(re.fullmatch(r"[\w./=, -]+", each) and os.path.normpath(each.split()[0]) in programs for each in commands):
        return [f"./{each.removeprefix('./')}" for each in commands]
    return []


# pytest

_TEST_EXTRAS = ("test", "tests", "testing", "dev")
_BRINGS_CUDA = re.compile(r"(?im)^(torch|jax|tensorflow|nvidia-|cupy\S*\[ctk)")
_CUPY = r"cupy-cuda1[0-9]x"
_CUPY_OF_THE_CELL = "cupy-cuda${MATRIX_CUDA_MAJOR}x"
_ONE_MAJOR = re.compile(r"cupy-cuda(1\d)x\S*?\s*(?:==|~=|.*<)|-cu(1\d)\b|\[cuda(1\d)")
_VENV = ".orchestrate-venv"


def _pytest(folder: Path, containers: bool, proposal: Proposal) -> None:
    pyproject = _pyproject(folder)
    project = pyproject.get("project", {})
    lists = [path.relative_to(folder).as_posix() for path in _requirement_lists(folder)]
    read = _with_included(folder, lists)
    wanted = _dependencies(pyproject)
    script = _read(folder, ["setup.py", "setup.cfg"])
    everything = "\n".join([*wanted, _read(folder, read), *re.findall(r"[\w-]*cupy.*|torch", script)])
    if pinned := _ONE_MAJOR.search(everything) or re.search(r"cupy-cuda(1\d)x", script):
        proposal.cuda_major = next(filter(None, pinned.groups()))
        proposal.notes.append(f"the project's dependencies are for CUDA {proposal.cuda_major}, so only that is tested")

    arguments = [f"-r {shlex.quote(name)}" for name in lists] + [shlex.quote(each) for each in wanted]
    install = [f"pip install {' '.join(arguments)}"] if arguments else []
    if install and not pinned:
        install = [re.sub(_CUPY, _CUPY_OF_THE_CELL, " ".join(["pip install", *map(_expandable, arguments)]))]
        if naming_cupy := [name for name in read if re.search(_CUPY, _read(folder, [name]))]:
            install.insert(0, f'sed -i "s/{_CUPY}/{_CUPY_OF_THE_CELL}/" {shlex.join(naming_cupy)}')

    packages = [f"python={_python(project.get('requires-python', ''))}", "pip", "pytest"]
    suite: dict[str, Any] = {"packages": packages}
    # setup is cached apart from the sources, but it needs containers and cannot see the project itself.
    if install and containers and not re.search(r"(?m)^(-e\s+|--editable\s+)?\.", everything):
        proposal.settings |= {"packages": suite.pop("packages"), "setup": _lines(install)}
        proposal.settings |= {"setup_files": read} if read else {}
        install = []
    if (folder / "setup.py").is_file() or "build-system" in pyproject:
        install += _install_project(pyproject, script)
    elif (folder / "src").is_dir():
        suite["env"] = {"PYTHONPATH": "src"}
    if install:
        venv = [f"python -m venv --system-site-packages {_VENV}", f". {_VENV}/bin/activate"]
        suite["build"] = _lines([*venv, *install])
    suite |= {"run": f"{f'{_VENV}/bin/' * bool(install)}python -m pytest", "framework": "pytest"}
    if _BRINGS_CUDA.search(everything):
        suite["cuda_libraries"] = "bundled"
        proposal.notes.append("a dependency brings its own CUDA libraries, so only what nvcc compiles varies by cell")
    elif "cupy" in everything:
        suite["libraries"] = ["nvrtc", "cublas", "cufft", "curand", "cusolver", "cusparse"]
    proposal.suites["pytest"] = suite


def _pyproject(folder: Path) -> dict[str, Any]:
    path = folder / "pyproject.toml"
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig", errors="replace")) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from error


def _requirement_lists(folder: Path) -> list[Path]:
    """Others, such as those for docs or for one CUDA version, are alternatives and may conflict."""
    usual = re.compile(r"([-_./]|requirements|base|common|dev|tests?|testing)+\.txt")
    found = (path for pattern in ("*.txt", "requirements/*.txt", "test*/*.txt") for path in folder.glob(pattern))
    names = {path: path.relative_to(folder).as_posix() for path in found}
    return sorted(path for path, name in names.items() if "requirements" in name and usual.fullmatch(name))


def _with_included(folder: Path, lists: Sequence[str]) -> list[str]:
    found = list(lists)
    for name in found:
        for other in re.findall(r"(?m)^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", _read(folder, [name])):
            path = os.path.normpath(os.path.join(os.path.dirname(name), other))
            found += [path] if path not in found and (folder / path).is_file() else []
    return found


def _dependencies(pyproject: dict[str, Any]) -> list[str]:
    project = pyproject.get("project", {})
    extras, groups = project.get("optional-dependencies", {}), pyproject.get("dependency-groups", {})
    wanted = list(project.get("dependencies", []))
    for table in (extras, groups):
        wanted += next((table[name] for name in _TEST_EXTRAS if name in table), [])
    texts = []
    for each in wanted:
        if isinstance(each, dict):
            wanted += [other for other in groups.get(each.get("include-group"), []) if other not in wanted]
        elif own := re.fullmatch(rf"{re.escape(project.get('name', ''))}\[(.*)\]", each):
            wanted += [
                other for name in own[1].split(",") for other in extras.get(name.strip(), []) if other not in wanted
            ]
        else:
            texts.append(each)
    if not any("cupy" in each for each in texts):
        # Projects offer one extra for each major version of CUDA.
        texts += [each for extra in extras.values() for each in extra if re.match(_CUPY, each)][-1:]
    return list(dict.fromkeys(texts))


def _expandable(argument: str) -> str:
    """In double quotes, where the shell is to fill in CuPy's major version."""
    if not re.match(f"'?{_CUPY}", argument):
        return argument
    return '"{}"'.format(shlex.split(argument)[0].replace('"', "'"))


def _python(required: str) -> str:
    oldest = [int(minor) for minor in re.findall(r"(?:>=|==|~=)\s*3\.(\d+)", required)]
    limits = re.findall(r"(<=|==|<)\s*3\.(\d+)", required)
    return f"3.{min([max([12, *oldest]), *(int(minor) - (sign == '<') for sign, minor in limits)])}"


def _install_project(pyproject: dict[str, Any], script: str) -> list[str]:
    needs = " ".join(pyproject.get("build-system", {}).get("requires", [])) + script
    # The image has no git history to take a version from.
    version = "SETUPTOOLS_SCM_PRETEND_VERSION=0.0.0 " if re.search(r"setuptools.scm|hatch.vcs", needs) else ""
    if "dependencies" in pyproject.get("project", {}):
        flags = "--no-deps -e ."
    else:
        extra = next((name for name in _TEST_EXTRAS if re.search(rf"[\"']{name}[\"']\s*:", script)), "")
        flags = f"-e '.[{extra}]'" if extra else "-e ."
    if "torch.utils" in script:  # an extension must be compiled against the PyTorch that will load it
        return ["pip install torch setuptools wheel", f"{version}pip install --no-build-isolation {flags}"]
    return [f"{version}pip install {flags}"]
