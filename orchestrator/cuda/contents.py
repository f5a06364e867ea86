"""What a cell really holds and loads, and whether that is what its heading says."""

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass

from orchestrator.cuda import facts
from orchestrator.model.results import Library
from orchestrator.support import versions
from orchestrator.support.errors import OrchestrateError

PROBE_SCRIPT = """
(. /etc/os-release && echo "os=$PRETTY_NAME")
echo "declared=${CUDA_VERSION:-}"
if nvcc=$(command -v nvcc || command -v /usr/local/cuda/bin/nvcc); then
  echo "nvcc=$(readlink -f "$nvcc" || echo "$nvcc")"
  "$nvcc" --version
fi
[ ! -d /usr/local/cuda ] || echo "home=$(readlink -f /usr/local/cuda)"
echo "compiler=$("${NVCC_CCBIN:-${CUDAHOSTCXX:-g++}}" --version 2>/dev/null)"
"""
_TRACED_SCRIPT = """
seen=
for log in "$logs".*; do echo "$log"; done | {
  set --
  search() { grep -h -e 'calling init: .*lib[cn][uvp]' -e 'initialize program: /.*/nvcc$' "$@" /dev/null; }
  while IFS= read -r log; do
    set -- "$@" "$log"
    if [ $# = 1000 ]; then search "$@"; set --; fi
  done
  search "$@"
} | while IFS= read -r line; do
  path=${line#*[tm]: }
  case $seen in *"<$path>"*) continue ;; esac
  seen="$seen<$path>"
  case $path in */nvcc) echo "ran=$path=>$("$path" --version | grep release)"; continue ;; esac
  echo "library=$path=>$(readlink -f "$path")"
  for wheel in "${path%/nvidia/*}"/nvidia_*.dist-info; do [ ! -d "$wheel" ] || echo "wheel=${wheel##*/}"; done
done
"""
_LIBRARY = re.compile(
    r"lib(cuda|cudart|cublas|cublasLt|cusparse|cusparseLt|cusolver|cusolverMg|cufft|cufftw|curand|nvrtc|nvJitLink"
    r"|nvjpeg|npp[a-z]*|cupti|cudnn|cutensor|nccl)(?:[-_][0-9a-f]{8})?\.so(?:\.([0-9.]+))?"
)
_NUMBERED_LIKE_THE_TOOLKIT = ("cudart", "nvrtc", "nvJitLink")
_PART_OF = {"cublasLt": "cublas", "cufftw": "cufft", "cusolverMg": "cusolver"}
_WHEEL_NAMES = {"cudart": "cuda_runtime", "nvrtc": "cuda_nvrtc"}


@dataclass(frozen=True)
class Contents:
    os: str = ""
    nvcc: str = ""
    nvcc_path: str = ""
    declared: str = ""
    home: str = ""
    host_compiler: str = ""

    @property
    def toolkit(self) -> str:
        return versions.minor_of(self.nvcc or self.declared)

    @property
    def root(self) -> str:
        return self.nvcc_path.removesuffix("/bin/nvcc") if self.nvcc else self.home


def parse(output: str) -> Contents:
    fields = dict(re.findall(r"^(\w+)=(.*)$", output, re.MULTILINE))
    nvcc = re.search(r"release (\d+\.\d+)(?:, V(\d+\.\d+\.\d+))?", output)
    compiler = re.search(r"\d+\.\d+\.\d+", re.sub(r"\(.*?\)", "", fields.get("compiler", "")))
    family = "clang" if "clang" in fields.get("compiler", "") else "gcc"
    declared = fields.get("declared", "")
    return Contents(
        os=fields.get("os", ""),
        nvcc=nvcc[2] or nvcc[1] if nvcc else "",
        nvcc_path=fields.get("nvcc", ""),
        declared=declared if versions.is_version(declared) else "",
        home=fields.get("home", ""),
        host_compiler=f"{family} {compiler[0]}" if compiler else "",
    )


def check_toolkit(cuda: str, contents: Contents) -> None:
    source = (
        f"{contents.nvcc_path} is {contents.nvcc}"
        if contents.nvcc
        else f"CUDA_VERSION is {contents.declared}"
    )
    held = contents.toolkit
    if held == versions.minor_of(cuda) and held != cuda:
        updates = (
            facts.releases_with("nvcc", contents.nvcc) if contents.nvcc.count(".") == 2 else ()
        )
        expected = cuda in facts.releases() and "nvcc" in facts.releases()[cuda].components
        held = updates[-1] if updates and expected and cuda not in updates else cuda
    if held and held != cuda:
        raise OrchestrateError(
            f"the image holds CUDA {held}, not {cuda} ({source}); correct `image` or `cuda`"
        )


def tracing(scratch: str) -> dict[str, str]:
    """Makes the dynamic linker log each program and library that starts, in any language and through dlopen too."""
    return {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{scratch}/traced"}


def traced_script(scratch: str) -> str:
    return f"logs={shlex.quote(scratch)}/traced\n{_TRACED_SCRIPT}"


def compiler_problem(traced: str, cuda: str) -> str:
    """Makefiles often name /usr/local/cuda/bin/nvcc, which need not be the cell's."""
    for path, version in re.findall(r"^ran=(.*)=>.*release (\d+\.\d+)", traced, re.MULTILINE):
        if version != versions.minor_of(cuda):
            return f"{path} ran, which is CUDA {version} and not {cuda}; call the nvcc on PATH, or in $CUDA_HOME"
    return ""


def loaded_libraries(output: str) -> tuple[Library, ...]:
    wheels = dict(
        re.findall(r"^wheel=nvidia_(\w+?)(?:_cu\d+)?-([\d.]+)\.dist-info$", output, re.MULTILINE)
    )
    libraries = set()
    for opened, real in re.findall(r"^library=(.*)=>(.*)$", output, re.MULTILINE):
        path = real or opened
        found = _LIBRARY.fullmatch(path.rpartition("/")[2]) or _LIBRARY.fullmatch(
            opened.rpartition("/")[2]
        )
        if found:
            name = found[1]
            wheel = (
                wheels.get(_WHEEL_NAMES.get(name, _PART_OF.get(name, name).lower()))
                if "/nvidia/" in path
                else ""
            )
            version = wheel or found[2] or ""
            libraries.add(
                Library(
                    name=name,
                    path=path,
                    version="" if name == "cuda" and "." not in version else version,
                )
            )
    return tuple(sorted(libraries, key=lambda library: (library.name, library.path)))


def library_problem(
    libraries: Iterable[Library],
    cuda: str,
    contents: Contents,
    driver: str,
    forward: bool,
    bundled: bool,
) -> str:
    """`driver` is empty for a suite that has no GPU, which may load a stub of it."""
    for library in libraries:
        if library.name == "cuda":
            problem = _driver_problem(library, driver, forward) if driver else ""
        elif "/stubs/" in library.path:
            problem = "is a link-time stub; take its folder out of LD_LIBRARY_PATH"
        else:
            problem = "" if bundled else _foreign(library, cuda, contents)
        if problem:
            return f"the tests loaded {library.path}, which {problem}"
    return ""


def _driver_problem(library: Library, driver: str, forward: bool) -> str:
    if "/stubs/" in library.path:
        return "is a link-time stub and not the driver; take its folder out of LD_LIBRARY_PATH"
    replaced = "compat/" in library.path or versions.parse(library.version)[:1] not in (
        (),
        versions.parse(driver)[:1],
    )
    if replaced and not forward:
        return f"is a compat driver and not the host's {driver}; remove it, or set `forward_compat: true`"
    return ""


def _foreign(library: Library, cuda: str, contents: Contents) -> str:
    name, minor = _PART_OF.get(library.name, library.name), versions.minor_of(cuda)
    if name in _NUMBERED_LIKE_THE_TOOLKIT:
        homes = [versions.minor_of(library.version)] if library.version.count(".") >= 2 else []
        if not homes and library.version.isdigit() and library.version != minor.partition(".")[0]:
            homes = [library.version]
    elif name in facts.LIBRARIES:
        releases = (
            facts.releases_with(name, library.version) if library.version.count(".") >= 2 else ()
        )
        homes = list(dict.fromkeys(map(versions.minor_of, releases)))
    else:
        return ""
    remedy = "remove it from the search path, or set `cuda_libraries: bundled`"
    if homes and minor not in homes:
        return f"is {name} {library.version} from CUDA {' or '.join(homes)}, not {cuda}; {remedy}"
    # CUDA 10 installed cuBLAS among the system's libraries.
    roots = (f"{contents.root}/", *(["/usr/lib"] if minor.startswith("10.") else []))
    if not homes and contents.root and not library.path.startswith(roots):
        return f"is {f'{name} {library.version}'.strip()} from outside the toolkit in {contents.root}; {remedy}"
    return ""
