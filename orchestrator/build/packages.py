"""Which conda-forge packages a cell needs, and how commands find them."""

import re
from collections.abc import Iterable, Mapping

from orchestrator.cuda import facts
from orchestrator.matrix.cells import Cell
from orchestrator.matrix.settings import Suite
from orchestrator.support import versions
from orchestrator.support.errors import OrchestrateError

OLDEST_TOOLKIT = (12, 0)
GLIBC = "2.28"  # that of the oldest base images in use, so that what is built runs on all of them
# Every toolkit from 12.0 on accepts this one, so a whole matrix downloads a single compiler.
_GCC = 12
_SPECIAL_LIBRARIES = {"nvrtc": "cuda-nvrtc-dev", "driver": "cuda-driver-dev"}
SEARCHED = (
    "PATH",
    "CPATH",
    "LIBRARY_PATH",
    "CMAKE_PREFIX_PATH",
    "PKG_CONFIG_PATH",
    "LD_LIBRARY_PATH",
)
_TARGETS = {"linux-64": "x86_64-linux", "linux-aarch64": "sbsa-linux"}


def specs(cell: Cell, suites: Iterable[Suite], keep_compat: bool) -> tuple[str, ...]:
    suites = list(suites)
    wanted = {*cell.settings.packages, *(package for suite in suites for package in suite.packages)}
    if cell.settings.toolkit == "conda":
        if versions.parse(cell.cuda) < OLDEST_TOOLKIT:
            raise OrchestrateError(
                f"conda-forge has no CUDA {cell.cuda} compiler, only 12.0 and later; "
                "use the Docker engine with `toolkit: image`"
            )
        wanted |= _toolkit(cell.cuda, {library for suite in suites for library in suite.libraries})
        if not any(
            re.match(r"(gxx|gcc)(_impl)?(_linux-\w+)?(?![\w-])", package) for package in wanted
        ):
            wanted.add(f"gxx={_GCC}")
        wanted |= {"gxx", "binutils", "make"}
        wanted |= {"cuda-sanitizer-api"} if any(map(cell.sanitizer, suites)) else set()
        wanted |= {"cuda-compat"} if keep_compat else set()
    return tuple(sorted(wanted))


def _toolkit(cuda: str, libraries: Iterable[str]) -> set[str]:
    release = facts.releases().get(cuda)
    if cuda.count(".") > 1 and not (release and "nvcc" in release.components):
        raise OrchestrateError(
            f"the components of update {cuda} are not known, so conda-forge cannot supply exactly it; "
            f"write {versions.minor_of(cuda)}"
        )
    exact = (
        {name: f"=={version}" for name, version in release.components.items()} if release else {}
    )
    return {
        f"cuda-version={versions.minor_of(cuda)}",
        "cuda-nvcc-impl" + exact.get("nvcc", ""),
        "cuda-cudart-dev",
        "cuda-cudart-static",
        *(
            _SPECIAL_LIBRARIES.get(name, f"lib{name}-dev") + exact.get(name, "")
            for name in libraries
        ),
    }


def cuda_home(prefix: str, platform: str) -> str:
    return f"{prefix}/targets/{_TARGETS[platform]}"


def search_paths(
    prefix: str, platform: str, has_toolkit: bool, inherited: Mapping[str, str]
) -> dict[str, str]:
    """The variables that make a prefix usable, on top of those that are already set."""
    roots = [prefix, cuda_home(prefix, platform)] if has_toolkit else [prefix]
    first = {
        "PATH": [f"{prefix}/bin"],
        "CPATH": [f"{root}/include" for root in roots],
        "LIBRARY_PATH": [f"{root}/lib" for root in roots],
        "CMAKE_PREFIX_PATH": [prefix],
        "PKG_CONFIG_PATH": [f"{prefix}/lib/pkgconfig"],
        "LD_LIBRARY_PATH": [f"{prefix}/lib"],
    }
    found = {
        name: ":".join(filter(None, [*paths, inherited.get(name)])) for name, paths in first.items()
    }
    homes = (
        dict.fromkeys(("CUDA_HOME", "CUDA_PATH", "CUDAToolkit_ROOT"), roots[-1])
        if has_toolkit
        else {}
    )
    return found | homes | {"CONDA_PREFIX": prefix}
