"""Right outcomes on a real GPU, against a process for each test and against bare containers."""

import json
import shutil
import time
from functools import partial
from pathlib import Path
from typing import Any

import docker
from docker.types import DeviceRequest

from benchmarks.timing import PRODUCT, measure, median, report
from orchestrator.support import files

CELLS, TESTS, TEST_TIMEOUT = 4, 200, 2
FAULTS = {
    "3 faults": {11: "illegal", 81: "segfault", 141: "abort"},
    "3 faults, one a hang": {11: "illegal", 81: "segfault", 141: "endless"},
    "no faults": {},
}
SOURCE = "/opt/orchestrate/suites/faults/src"


def _ours(
    folder: Path, image: str, cuda: str, faults: dict[int, str], repeats: int
) -> tuple[float, list[str]]:
    suite = {
        "path": "suite",
        "build": 'nvcc -std=c++17 -arch=sm_"$CUDAARCHS" faults.cu -o faults -lgtest',
        "before": f"export TESTS={TESTS} FAULTS='{_spelled(faults)}'",
        "run": "./faults",
        "framework": "gtest",
        "test_timeout": f"{TEST_TIMEOUT}s",
    }
    matrix = {
        "matrix": {"cuda": [cuda], "n": list(range(CELLS))},
        "image": image,
        "suites": {"faults": suite},
    }
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    measure([*PRODUCT, "build", "matrix.yaml"], folder)
    command = [*PRODUCT, "run", "matrix.yaml", "--out", "out"]
    seconds = median(lambda: measure(command, folder, expect=int(bool(faults))).seconds, repeats)
    results = json.loads((folder / "out/results.json").read_text())
    wrong = {test["id"] for test in results["tests"] if set(test["outcomes"]) != {"passed"}}
    if len(results["tests"]) != TESTS or wrong != {
        f"faults::Fill.test{number}" for number in faults
    }:
        raise SystemExit(f"wrong outcomes: {sorted(wrong)}")
    return seconds, [cell["environment"]["image"] for cell in results["cells"]]


def _spelled(faults: dict[int, str]) -> str:
    return " ".join(f"{number}={fault}" for number, fault in faults.items())


def _in_turn(
    images: list[str], command: list[str], faults: dict[int, str], volumes: list[str]
) -> float:
    """One GPU, so one cell at a time, as in the product."""
    client: Any = docker.from_env()
    options = {
        "device_requests": [DeviceRequest(count=-1, capabilities=[["gpu"]])],
        "environment": {"TESTS": TESTS, "FAULTS": _spelled(faults)},
    }
    started = time.perf_counter()
    for image in images:
        container = client.containers.run(image, command, detach=True, volumes=volumes, **options)
        status = container.wait()["StatusCode"]
        if bool(status) != bool(faults) or (
            faults and f"{len(faults)} tests failed".encode() not in container.logs()
        ):
            raise SystemExit(f"the peer went wrong: {container.logs()[-2000:].decode()}")
        container.remove()
    return time.perf_counter() - started


def run(work: Path, image: str, cuda: str, cmake: Path, repeats: int) -> None:
    """`image` needs nvcc and GoogleTest. The peer mounts the installation `cmake` for its ctest."""
    folder = work / "gpu"
    shutil.copytree(files.SHIPPED / "examples/faults", folder / "suite")
    (folder / "ctest").mkdir()
    lines = (
        f"add_test(t{n} {SOURCE}/faults --gtest_filter=Fill.test{n})\n" for n in range(1, TESTS + 1)
    )
    (folder / "ctest/CTestTestfile.cmake").write_text("".join(lines))
    volumes = [f"{folder}/ctest:/tests", f"{cmake}:/cmake:ro"]
    # Eight processes start their contexts slowly, so the peer needs a longer timeout.
    ctest = [
        "/cmake/bin/ctest",
        "--test-dir",
        "/tests",
        "-j8",
        "--timeout",
        "8",
        "--output-junit",
        "/tests/r.xml",
    ]
    for name, faults in FAULTS.items():
        seconds, images = _ours(folder, image, cuda, faults, repeats)
        if faults:
            peer = {"ctest -j8": _in_turn(images, ctest, faults, volumes)}
        else:
            bare = [f"{SOURCE}/faults", "--gtest_output=xml:/tests/r.xml"]
            peer = {
                "bare containers": median(partial(_in_turn, images, bare, faults, volumes), repeats)
            }
        report(f"{CELLS} cells x {TESTS} tests, {name}", seconds, peer)
