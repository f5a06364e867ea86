"""The NVIDIA_REQUIRE_* variables, with which an image says what hosts it runs on.

NVIDIA's container runtime checks them, but an engine that uses CDI does not. A value such as
`cuda>=12.8 brand=tesla,driver>=550` holds alternatives between spaces, and each of those holds
conditions between commas.
"""

import re
from collections.abc import Mapping

from orchestrator.cuda import facts
from orchestrator.cuda.hardware import Hardware
from orchestrator.support import versions

_CONDITION = re.compile(r"(?P<subject>\w+)(?P<sign>[<>!]?=|[<>])(?P<wanted>.+)")
_TRUE_SPELLINGS = ("1", "t", "true")


def unmet_requirement(image_env: Mapping[str, str], hardware: Hardware) -> str:
    """Why the image refuses this host; empty if it does not."""
    is_disabled = image_env.get("NVIDIA_DISABLE_REQUIRE", "").lower() in _TRUE_SPELLINGS
    if is_disabled or not hardware.driver:
        return ""
    for name, requirement in image_env.items():
        if not name.startswith("NVIDIA_REQUIRE_") or name.startswith("NVIDIA_REQUIRE_JETPACK"):
            continue
        alternatives = requirement.split()
        is_met = any(_alternative_holds(alternative, hardware) for alternative in alternatives)
        if alternatives and not is_met:
            return _describe_refusal(name, alternatives[0], hardware)
    return ""


def _describe_refusal(variable: str, alternative: str, hardware: Hardware) -> str:
    asked = alternative
    cuda = ".".join(map(str, versions.parse(alternative)))
    if driver := facts.first_driver(cuda):
        asked += f" (driver {driver} or later)"
    host = f"driver {hardware.driver} on {hardware.gpu or 'this GPU'}"
    return f"the image's {variable} asks for {asked}, which {host} does not meet"


def _alternative_holds(alternative: str, hardware: Hardware) -> bool:
    return all(_condition_holds(condition, hardware) for condition in alternative.split(","))


def _condition_holds(text: str, hardware: Hardware) -> bool:
    """A condition on something that is not known holds: the engine has the last word."""
    condition = _CONDITION.fullmatch(text)
    if not condition:
        return True
    subject, sign, wanted = condition.groups()
    if subject == "brand":
        has_brand = wanted.lower() in _brands(hardware)
        return has_brand if sign == "=" else not has_brand

    known_versions = {
        "cuda": hardware.driver_cuda,
        "driver": hardware.driver,
        "arch": hardware.capability,
    }
    actual = known_versions.get(subject)
    if not actual or not versions.is_version(wanted):
        return True
    return actual in versions.Range.parse(sign + wanted)


def _brands(hardware: Hardware) -> tuple[str, ...]:
    """The brands that the GPU may have. nvidia-smi's query has no such field, so its name tells."""
    name = hardware.gpu.lower()
    if "titan" in name:
        return ("titan", "titanrtx")
    if hardware.is_consumer:
        return ("geforce", "geforcertx")
    if "quadro" in name or "rtx" in name:
        return ("quadro", "quadrortx", "nvidiartx")
    return ("tesla", "nvidia")
