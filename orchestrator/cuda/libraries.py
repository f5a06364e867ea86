"""The CUDA libraries that tests loaded, and whether they are the cell's toolkit and driver."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace

from orchestrator.cuda import facts
from orchestrator.cuda.binaries import Binary, Judgement, is_prebuilt, shown_path
from orchestrator.cuda.contents import Contents
from orchestrator.cuda.heading import Heading
from orchestrator.model.problems import Problem, ProblemKind
from orchestrator.model.results import Library
from orchestrator.support import versions
from orchestrator.support.frozen import frozen

DRIVER = "cuda"
RUNTIME = "cudart"

# auditwheel puts a hash in the name of each library that it bundles.
_FILE_NAME = re.compile(
    r"lib(cuda|cudart|cublas|cublasLt|cusparse|cusparseLt|cusolver|cusolverMg|cufft|cufftw|curand"
    r"|nvrtc|nvJitLink|nvjpeg|npp[a-z]*|cupti|cudnn|cutensor|nccl)"
    r"(?:[-_][0-9a-f]{8})?\.so(?:\.([0-9.]+))?"
)
_WHEEL_FOLDER = re.compile(r"(.*)/nvidia_(\w+?)(?:_cu\d+)?-([\d.]+)\.dist-info")
_NUMBERED_LIKE_THE_TOOLKIT = ("cudart", "nvrtc", "nvJitLink")
_PART_OF = {"cublasLt": "cublas", "cufftw": "cufft", "cusolverMg": "cusolver"}
_WHEEL_NAMES = {"cudart": "cuda_runtime", "nvrtc": "cuda_nvrtc"}
_OLDEST_DRIVER_BRANCH = 100  # below it, the number is an ABI's, as in WSL's libcuda.so.1.1
_STUB_REMEDY = "take its folder out of LD_LIBRARY_PATH"
_FOREIGN_REMEDY = "remove it from the search path, or set `cuda_libraries: bundled`"


@frozen
class LoadedLibraries:
    """The CUDA libraries that a suite's processes loaded."""

    all: frozenset[Library] = frozenset()
    by_process: frozenset[frozenset[Library]] = frozenset()


def in_order(libraries: Iterable[Library]) -> tuple[Library, ...]:
    return tuple(sorted(libraries, key=lambda library: (library.name, library.path)))


def is_cuda_library(path: str) -> bool:
    return _FILE_NAME.fullmatch(posixpath.basename(path)) is not None


def identify(opened: str, real_path: str, wheel_folders: Iterable[str]) -> Library | None:
    """The CUDA library that a process opened by this path, if it is one.

    NVIDIA's wheels leave the version out of a file's name; their .dist-info folders have it.
    """
    found = _FILE_NAME.fullmatch(posixpath.basename(real_path))
    found = found or _FILE_NAME.fullmatch(posixpath.basename(opened))
    if not found:
        return None
    name = found[1]
    version = _wheel_version(name, real_path, wheel_folders) or found[2] or ""
    if name == DRIVER and versions.parse(version) < (_OLDEST_DRIVER_BRANCH,):
        version = ""
    return Library(name=name, path=real_path, version=version, toolkits=_toolkits(name, version))


def _wheel_version(name: str, path: str, wheel_folders: Iterable[str]) -> str:
    wheel_name = _WHEEL_NAMES.get(name) or _PART_OF.get(name, name).lower()
    for folder in wheel_folders:
        wheel = _WHEEL_FOLDER.fullmatch(folder)
        if wheel and wheel[2] == wheel_name and path.startswith(f"{wheel[1]}/nvidia/"):
            return wheel[3]
    return ""


def _toolkits(name: str, version: str) -> tuple[str, ...]:
    """The toolkits that ship this version of a library. A soname's one or two fields tell none."""
    part = _PART_OF.get(name, name)
    if version.count(".") < 2:
        return ()
    if part in _NUMBERED_LIKE_THE_TOOLKIT:
        return (versions.minor_of(version),)
    if part in facts.LIBRARIES:
        releases = facts.releases_with(part, version)
        return tuple(dict.fromkeys(map(versions.minor_of, releases)))
    return ()


def static_runtimes(binaries: Iterable[Binary]) -> list[Library]:
    """Each version of the runtime that is linked into these files, with one file that has it."""
    runtimes = {}
    for binary in binaries:
        if toolkit := binary.runtime:
            library = Library(name=RUNTIME, path=binary.path, version=toolkit, toolkits=(toolkit,))
            runtimes[toolkit] = library
    return list(runtimes.values())


def judge_libraries(
    loaded: LoadedLibraries, heading: Heading, contents: Contents, source: str
) -> Judgement:
    """A library that `prebuilt` names is judged as if the suite said `bundled`."""
    problems = []
    notes = []
    for library in in_order(loaded.all):
        rules = heading
        if is_prebuilt(library.path, source, heading):
            rules = replace(heading, bundled=True)
            name = shown_path(library.path, source)
            notes.append(f"{name} is prebuilt: {_title_with_toolkit(library)}")
        if problem := library_problem(library, rules, contents):
            problems.append(problem)
    notes += sorted(set(filter(None, map(_mixing_note, loaded.by_process))))
    return Judgement(problems=tuple(problems), notes=tuple(notes))


def library_problem(library: Library, heading: Heading, contents: Contents) -> Problem | None:
    """What is wrong with a test's having loaded this library."""
    kind = ProblemKind.WRONG_TOOLKIT
    if library.name == DRIVER:
        kind = ProblemKind.WRONG_DRIVER
        fault = _driver_fault(library, heading)
    elif "/stubs/" in library.path:
        fault = f"is a link-time stub; {_STUB_REMEDY}"
    elif heading.bundled:
        fault = ""
    else:
        fault = _toolkit_fault(library, heading.axes["cuda"], contents)
    if not fault:
        return None
    return Problem(kind=kind, message=f"the tests loaded {library.path}, which {fault}")


def _driver_fault(library: Library, heading: Heading) -> str:
    if not heading.driver:
        return ""
    if "/stubs/" in library.path:
        return f"is a link-time stub and not the driver; {_STUB_REMEDY}"
    branch = versions.parse(library.version)[:1]
    is_other_branch = branch not in ((), versions.parse(heading.driver)[:1])
    if (is_other_branch or "compat/" in library.path) and not heading.forward_compat:
        return (
            f"is a compat driver and not the host's {heading.driver}; "
            "remove it, or set `forward_compat: true`"
        )
    return ""


def _toolkit_fault(library: Library, cuda: str, contents: Contents) -> str:
    part = _PART_OF.get(library.name, library.name)
    if part not in (*_NUMBERED_LIKE_THE_TOOLKIT, *facts.LIBRARIES):
        return ""  # cuDNN, NCCL and the like are released apart from the toolkit
    minor = versions.minor_of(cuda)
    title = _title(library)
    if minor in library.toolkits:
        return ""
    if library.toolkits:
        origin = " or ".join(library.toolkits)
        return f"is {title} from CUDA {origin}, not {cuda}; {_FOREIGN_REMEDY}"

    names_a_major = part in _NUMBERED_LIKE_THE_TOOLKIT and library.version.isdigit()
    if names_a_major and library.version != minor.partition(".")[0]:
        return f"is {title} from CUDA {library.version}, not {cuda}; {_FOREIGN_REMEDY}"

    homes = [f"{contents.root}/"]
    if minor.startswith("10."):
        homes.append("/usr/lib")  # CUDA 10 installed cuBLAS among the system's libraries
    if contents.root and not library.path.startswith(tuple(homes)):
        return f"is {title} from outside the toolkit in {contents.root}; {_FOREIGN_REMEDY}"
    return ""


def _mixing_note(libraries: Iterable[Library]) -> str:
    """What to say of one process's libraries, if no toolkit ships them all."""
    placed = [library for library in libraries if library.toolkits]
    if not placed:
        return ""
    common = set(placed[0].toolkits)
    for library in placed:
        common.intersection_update(library.toolkits)
    if common:
        return ""
    titles = sorted(set(map(_title_with_toolkit, placed)))
    return f"one process mixed toolkits: {', '.join(titles)}"


def _title(library: Library) -> str:
    part = _PART_OF.get(library.name, library.name)
    return f"{part} {library.version}".strip()


def _title_with_toolkit(library: Library) -> str:
    if not library.toolkits:
        return _title(library)
    return f"{_title(library)} (CUDA {' or '.join(library.toolkits)})"
