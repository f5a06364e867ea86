"""Which toolkits run on which drivers and GPUs."""

import pytest

from orchestrator.cuda import compatibility, facts, hardware
from orchestrator.cuda.image_requirements import unmet_requirement
from orchestrator.model.results import DriverMode
from orchestrator.support.errors import EngineError


def host(driver, gpu):
    """A machine with this driver, and a GPU given by its name or its compute capability."""
    name = gpu or ""
    return hardware.Hardware(
        driver=driver,
        driver_cuda=facts.cuda_level(driver) or "",
        gpu=name,
        capability=facts.capability_of(name) or name,
    )


@pytest.mark.parametrize(
    ("cuda", "driver", "gpu", "forward", "mode", "words"),
    [
        ("12.2", "535.104.05", None, False, "native", "12.2"),
        ("10.2", "580.95.05", "T4", False, "native", ""),
        ("12.9", "535.104.05", "A100", False, "minor-version", "PTX"),
        ("13.0", "535.104.05", "A100", False, "incompatible", "580.65.06"),
        ("13.0", "535.104.05", "A100", True, "forward-compatible", "compat"),
        ("13.0", "535.104.05", "GeForce RTX 4090", True, "incompatible", "GeForce"),
        ("13.0", "545.23.08", "A100", True, "incompatible", "545 branch"),
        ("12.2", "535.104.05", "A100", True, "native", ""),
        ("11.8", "450.80.02", "V100", False, "minor-version", ""),
        ("11.8", "450.51.06", "V100", False, "incompatible", "450.80.02"),
        ("10.2", "418.87", None, False, "incompatible", "440.33"),
        ("13.0", "580.95.05", "V100", False, "incompatible", "12.9"),
        ("11.4", "580", "H100", False, "native", "only through PTX"),
        ("12.6", "550.54.14", "10.0", False, "incompatible", "only through PTX"),
        ("13.10", "580.95.05", "H100", False, "minor-version", ""),
        ("14.0", "620.70.06", "H100", False, "incompatible", "supports CUDA 14.0"),
        ("14.0", "700.1", "H100", False, "unknown", "will be tried"),
        ("13.5", "700.1", "H100", False, "native", ""),
    ],
)
def test_verdicts(cuda, driver, gpu, forward, mode, words):
    verdict = compatibility.judge(cuda, host(driver, gpu), forward_compat=forward)
    assert verdict.mode is DriverMode(mode)
    assert words in verdict.reason


def test_code_for_a_newer_gpu_is_incompatible():
    verdict = compatibility.judge("12.4", host("580", "A100"), arch=["90a"])
    assert verdict.mode is DriverMode.INCOMPATIBLE
    assert "sm_90" in verdict.reason


@pytest.mark.parametrize(
    ("cuda", "gpu", "arch"),
    [
        ("12.4", None, "80"),
        ("10.2", None, "75"),
        ("12.4", "H100", "90"),
        ("11.4", "H100", "86"),
        ("12.8", "10.3", "100"),
    ],
)
def test_default_arch(cuda, gpu, arch):
    assert compatibility.default_arch(cuda, host("580", gpu)) == arch


@pytest.mark.parametrize(
    ("driver", "gpu", "met"),
    [
        ("570.26", "RTX 4090", True),
        ("550.54.14", "A100", True),
        ("550.54.14", "GeForce RTX 4090", False),
        ("555.42", "A100", False),
    ],
)
def test_the_images_requirement(driver, gpu, met):
    env = {"NVIDIA_REQUIRE_CUDA": "cuda>=12.8 brand=tesla,driver>=550,driver<551"}
    assert (unmet_requirement(env, host(driver, gpu)) == "") is met


def test_an_image_can_disable_its_requirement():
    env = {"NVIDIA_REQUIRE_CUDA": "cuda>=12.8", "NVIDIA_DISABLE_REQUIRE": "1"}
    assert unmet_requirement(env, host("555.42", "A100")) == ""


SURVEY = """Field "compute_cap" is not a valid field to query.
0, 0, GPU-aaaa, 470.57.02, 40960, 40000, NVIDIA A100-SXM4-40GB
1, 1, GPU-bbbb, 470.57.02, 15360, 15000, Tesla T4
2, 2, GPU-cccc, 470.57.02, 15360, 15000, Tesla T4
GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aaaa)
  MIG 3g.20gb     Device  0: (UUID: MIG-1111)
  MIG 3g.20gb     Device  1: (UUID: MIG-2222)
GPU 1: Tesla T4 (UUID: GPU-bbbb)
GPU 2: Tesla T4 (UUID: GPU-cccc)
"""


@pytest.mark.parametrize(
    ("selection", "visible", "expected"),
    [
        ("all", None, {"8.0": ["MIG-1111", "MIG-2222"], "7.5": ["GPU-bbbb", "GPU-cccc"]}),
        ("device=0:1,2", None, {"8.0": ["MIG-2222"], "7.5": ["GPU-cccc"]}),
        ("1", "1,GPU-cc", {"7.5": ["GPU-bbbb"]}),
        ("GPU-cccc", None, {"7.5": ["GPU-cccc"]}),
    ],
)
def test_choosing_devices_on_an_old_driver_with_mig(selection, visible, expected):
    kinds = hardware.allowed(hardware.parse_survey(SURVEY), selection, visible)
    assert {kind.capability: [device.uuid for device in kind.devices] for kind in kinds} == expected
    assert {kind.driver_cuda for kind in kinds} == {"11.4"}


@pytest.mark.parametrize(
    ("selection", "visible"), [("5", None), ("device=7", None), ("all", ""), ("device=2", "1")]
)
def test_devices_that_are_not_there(selection, visible):
    with pytest.raises(EngineError):
        hardware.allowed(hardware.parse_survey(SURVEY), selection, visible)
