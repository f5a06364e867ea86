"""Which conda-forge packages a build needs, and how commands find them."""

import re
from collections.abc import Iterable, Mapping

from orchestrator.cuda import facts
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.settings import Suite
from orchestrator.support import versions
from orchestrator.support.errors import OrchestrateError

OLDEST_TOOLKIT = (12, 0)
GLIBC = "2.28"  # that of the oldest base images in use, so that what is built runs on all of them
SEARCHED = (
    "PATH",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "CMAKE_PREFIX_PATH",
    "PKG_CONFIG_PATH",
    "LD_LIBRARY_PATH",
)

# Every toolkit from 12.0 on accepts this one, so a whole matrix downloads a single compiler.
_DEFAULT_GCC = 12
_GCC_PACKAGE = re.compile(r"(gxx|gcc)(_impl)?(_linux-\w+)?(?![\w-])")
_SPECIAL_LIBRARIES = {"nvrtc": "cuda-nvrtc-dev", "driver": "cuda-driver-dev"}
_TARGETS = {"linux-64": "x86_64-linux", "linux-aarch64": "sbsa-linux"}
_TOOLKIT_HOMES = ("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT")


def specs(cell: Cell, suite: Suite, *, sanitizer: bool, compat: bool) -> tuple[str, ...]:
    """The cell's packages and the suite's own, with the toolkit if it comes from conda-forge."""
    wanted = {*cell.settings.packages, *suite.packages}
    if cell.settings.toolkit != "conda":
        return tuple(sorted(wanted))
    wanted |= _toolkit_specs(cell.cuda, suite.libraries)
    if not any(map(_GCC_PACKAGE.match, wanted)):
        wanted.add(f"gxx={_DEFAULT_GCC}")
    wanted |= {"gxx", "binutils", "make"}
    if sanitizer:
        wanted.add("cuda-sanitizer-api")
    if compat:
        wanted.add("cuda-compat")
    return tuple(sorted(wanted))


def check_toolkit(cuda: str) -> None:
    """Raises OrchestrateError for a toolkit that conda-forge does not have."""
    if versions.parse(cuda) < OLDEST_TOOLKIT:
        raise OrchestrateError(
            f"conda-forge has no CUDA {cuda} compiler, only 12.0 and later; "
            "use the Docker engine with `toolkit: image`"
        )
    names_an_update = cuda.count(".") > 1
    if names_an_update and "nvcc" not in _version_pins(cuda):
        raise OrchestrateError(
            f"the components of update {cuda} are not known, so conda-forge cannot supply "
            f"exactly it; write {versions.minor_of(cuda)}"
        )


def cuda_home(prefix: str, platform: str) -> str:
    """The folder in a conda prefix that holds the toolkit's include/ and lib/."""
    return f"{prefix}/targets/{_TARGETS[platform]}"


def search_paths(
    prefix: str, platform: str, has_toolkit: bool, inherited: Mapping[str, str]
) -> dict[str, str]:
    """The variables that make a prefix usable, on top of those that are already set."""
    toolkit = cuda_home(prefix, platform)
    variables = {
        "PATH": f"{prefix}/bin",
        # Unlike CPATH, these come after `-isystem`, so a project's own copy of a header wins.
        "C_INCLUDE_PATH": f"{prefix}/include",
        "CPLUS_INCLUDE_PATH": f"{prefix}/include",
        "LIBRARY_PATH": f"{prefix}/lib",
        "CMAKE_PREFIX_PATH": prefix,
        "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
        "LD_LIBRARY_PATH": f"{prefix}/lib",
    }
    if has_toolkit:
        variables["CPATH"] = f"{toolkit}/include"
        variables["LIBRARY_PATH"] += f":{toolkit}/lib"
        variables |= dict.fromkeys(_TOOLKIT_HOMES, toolkit)
    for name in variables.keys() & SEARCHED:
        if inherited.get(name):
            variables[name] += f":{inherited[name]}"
    variables["CONDA_PREFIX"] = prefix
    return variables


def _toolkit_specs(cuda: str, libraries: Iterable[str]) -> set[str]:
    check_toolkit(cuda)
    pins = _version_pins(cuda)
    wanted = {
        f"cuda-version={versions.minor_of(cuda)}",
        "cuda-nvcc-impl" + pins.get("nvcc", ""),
        "cuda-cudart-dev",
        "cuda-cudart-static",
    }
    for library in libraries:
        package = _SPECIAL_LIBRARIES.get(library, f"lib{library}-dev")
        wanted.add(package + pins.get(library, ""))
    return wanted


def _version_pins(cuda: str) -> dict[str, str]:
    """`==VERSION` for each component of a release whose components are known."""
    release = facts.releases().get(cuda)
    if release is None:
        return {}
    return {name: f"=={version}" for name, version in release.components.items()}
