"""Whether a toolkit runs on a driver and GPU, and how. docs/compatibility.md gives the rules."""

import re
from collections.abc import Mapping, Sequence

from orchestrator.cuda import facts
from orchestrator.cuda.hardware import Hardware
from orchestrator.model.results import DriverVerdict
from orchestrator.support import versions

NATIVE = "native"
MINOR_VERSION = "minor-version"
FORWARD = "forward-compatible"
INCOMPATIBLE = "incompatible"
UNKNOWN = "unknown"

_ARCH_WITHOUT_GPU = 80
_OLDEST_BRANCH_FOR_UNLISTED_COMPAT = 535


def default_arch(cuda: str, hardware: Hardware) -> str:
    """The GPU at hand, or the newest target below it, whose PTX the driver compiles."""
    wanted = hardware.arch or _ARCH_WITHOUT_GPU
    if wanted in facts.targets(cuda, embedded=True) or (
        hardware.arch and facts.is_newer_than_data(cuda)
    ):
        return str(wanted)
    targets = facts.targets(cuda)
    return str(
        max(
            (target for target in targets if target <= wanted), default=min(targets, default=wanted)
        )
    )


def cudaarchs(cuda: str, hardware: Hardware, arch: Sequence[str]) -> str:
    return ";".join(arch) or default_arch(cuda, hardware)


def judge(
    cuda: str, hardware: Hardware, arch: Sequence[str] = (), forward_compat: bool = False
) -> DriverVerdict:
    if not hardware.driver:
        return DriverVerdict(mode=UNKNOWN, reason="no driver is known")
    verdict = _by_driver(cuda, hardware, forward_compat)
    if verdict.mode == INCOMPATIBLE or hardware.arch is None:
        return verdict
    gpu = hardware.arch
    last = facts.last_toolkit_for(gpu)
    if last and versions.parse(cuda)[:2] > versions.parse(last):
        return DriverVerdict(
            mode=INCOMPATIBLE,
            reason=f"CUDA {cuda} cannot compile for this GPU (sm_{gpu}); the last that can is {last}",
        )
    built = [
        versions.parse(each)[0]
        for each in arch or [default_arch(cuda, hardware)]
        if versions.parse(each)
    ]
    if built and min(built) > gpu:
        return DriverVerdict(
            mode=INCOMPATIBLE,
            reason=f"code for sm_{min(built)} cannot run on this GPU (sm_{gpu}); change arch",
        )
    if not built or any(each // 10 == gpu // 10 and each <= gpu for each in built):
        return verdict
    if verdict.mode == MINOR_VERSION and not arch:
        return DriverVerdict(
            mode=INCOMPATIBLE,
            reason=f"CUDA {cuda} reaches this GPU (sm_{gpu}) only through PTX, which driver {hardware.driver} cannot "
            f"compile; it needs {_driver_for(cuda)}",
        )
    return DriverVerdict(
        mode=verdict.mode,
        reason=f"{verdict.reason}; this GPU (sm_{gpu}) is reached only through PTX",
    )


def _by_driver(cuda: str, hardware: Hardware, forward_compat: bool) -> DriverVerdict:
    driver, wanted = hardware.driver, versions.parse(cuda)[:2]
    level = hardware.driver_cuda or facts.cuda_level(driver)
    if not level:
        if facts.is_newer_than_data(cuda):
            return DriverVerdict(
                mode=UNKNOWN,
                reason=f"CUDA {cuda} and driver {driver} are both newer than the data; it will be tried",
            )
        return DriverVerdict(mode=NATIVE, reason=f"driver {driver} is newer than CUDA {cuda}")
    supports = f"driver {driver} supports CUDA up to {level}"
    if wanted <= versions.parse(level):
        return DriverVerdict(mode=NATIVE, reason=supports)
    obstacle = _forward_obstacle(cuda, hardware)
    if forward_compat and not obstacle:
        return DriverVerdict(
            mode=FORWARD,
            reason=f"{supports}; the image's compat libraries replace its user-mode part",
        )
    floor = facts.minor_version_floor(wanted[0])
    if (
        wanted[0] == versions.parse(level)[0]
        and wanted[0] >= 11
        and facts.driver_at_least(driver, floor or "0")
    ):
        return DriverVerdict(
            mode=MINOR_VERSION,
            reason=f"{supports}: PTX from CUDA {cuda} cannot be JIT-compiled (error 222), "
            "and calls that need a newer driver fail (error 36)",
        )
    reason = f"CUDA {cuda} needs {f'driver {floor} or later' if floor else _driver_for(cuda)}; {supports}"
    if forward_compat:
        reason += f", and {obstacle}"
    elif not obstacle:
        reason += " (forward_compat: true may run it on a data-center GPU)"
    return DriverVerdict(mode=INCOMPATIBLE, reason=reason)


def _driver_for(cuda: str) -> str:
    driver = facts.first_driver(cuda)
    return (
        f"driver {driver} or later"
        if driver
        else f"a driver that supports CUDA {versions.minor_of(cuda)}"
    )


def _forward_obstacle(cuda: str, hardware: Hardware) -> str:
    if hardware.is_consumer:
        return f"forward compatibility does not work on a {hardware.gpu}"
    branch = versions.parse(hardware.driver)[0]
    known = facts.toolkit(cuda)
    branches = known.compat_branches if known else None
    accepted = (
        branch >= _OLDEST_BRANCH_FOR_UNLISTED_COMPAT if branches is None else branch in branches
    )
    return "" if accepted else f"its compat package does not accept the {branch} branch"


def unmet_requirement(image_env: Mapping[str, str], hardware: Hardware) -> str:
    """Why the image's NVIDIA_REQUIRE_* variables refuse this host. CDI engines would not check them."""
    if not hardware.driver or image_env.get("NVIDIA_DISABLE_REQUIRE", "").lower() in (
        "1",
        "t",
        "true",
    ):
        return ""
    for name, requirement in image_env.items():
        if not name.startswith("NVIDIA_REQUIRE_") or name.startswith("NVIDIA_REQUIRE_JETPACK"):
            continue
        alternatives = requirement.split()
        if alternatives and not any(
            all(_holds(c, hardware) for c in each.split(",")) for each in alternatives
        ):
            driver = facts.first_driver(".".join(map(str, versions.parse(alternatives[0]))))
            return (
                f"the image's {name} asks for {alternatives[0]}"
                + (f" (driver {driver} or later)" if driver else "")
                + f", which driver {hardware.driver} on {hardware.gpu or 'this GPU'} does not meet"
            )
    return ""


def _holds(condition: str, hardware: Hardware) -> bool:
    """A condition on something that is not known holds: the engine has the last word."""
    found = re.fullmatch(r"(\w+)([<>!]?=|[<>])(.+)", condition)
    if not found:
        return True
    key, sign, wanted = found.groups()
    if key == "brand":
        return (wanted.lower() in _brands(hardware)) == (sign == "=")
    actual = {
        "cuda": hardware.driver_cuda,
        "driver": hardware.driver,
        "arch": hardware.capability,
    }.get(key)
    return (
        not actual
        or not versions.is_version(wanted)
        or actual in versions.Range.parse(sign + wanted)
    )


def _brands(hardware: Hardware) -> tuple[str, ...]:
    """nvidia-smi's query has no brand field, so the name decides."""
    if "titan" in hardware.gpu.lower():
        return ("titan", "titanrtx")
    if hardware.is_consumer:
        return ("geforce", "geforcertx")
    if re.search("quadro|rtx", hardware.gpu, re.IGNORECASE):
        return ("quadro", "quadrortx", "nvidiartx")
    return ("tesla", "nvidia")
