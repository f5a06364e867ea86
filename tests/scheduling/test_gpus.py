"""Scheduling and driver verdicts, on a real engine with simulated GPUs."""

import itertools
import json

import pytest

from tests.rig import images
from tests.rig.project import sh

# Reports which GPUs it saw, and when.
SPAN = """
from=$(date +%s%N); sleep {seconds}
gpus=$(nvidia-smi -L | cut -d: -f1 | tr -d '\\n')
report span "<skipped message='$gpus $from $(date +%s%N)'/>"; pass a
"""


def spans(result):
    found = [
        result.detail("span", index).message.rsplit(" ", 2) for index in range(len(result.cells))
    ]
    return [(gpus, int(start), int(end)) for gpus, start, end in found]


def overlaps(found):
    return [
        (a[0], b[0]) for a, b in itertools.combinations(found, 2) if a[1] < b[2] and b[1] < a[2]
    ]


def test_each_cell_sees_only_its_own_gpu_and_has_it_alone(gpu_project, private_engine):
    private_engine.simulate(count=3)
    gpu_project.matrix({"s": sh(SPAN.format(seconds=2), gpu=True)}, axes={"n": [1, 2, 3, 4]})
    result = gpu_project.run(CUDA_VISIBLE_DEVICES="0,2").expect(0)
    assert {gpus for gpus, _, _ in spans(result)} == {"GPU 0", "GPU 2"}
    assert all(a != b for a, b in overlaps(spans(result)))
    environment = result.cells[0]["environment"]
    assert (environment["driver"], environment["gpu"], environment["arch"]) == (
        "580.95.05",
        "NVIDIA H100",
        "90",
    )


def test_a_suite_can_ask_for_several_gpus(gpu_project, private_engine):
    private_engine.simulate(count=2)
    suites = {
        "two": sh(SPAN.format(seconds=0), gpu=True, gpus=2),
        "three": sh("pass a", gpu=True, gpus=3),
    }
    result = gpu_project.matrix(suites).run().expect(3)
    assert spans(result)[0][0] == "GPU 0GPU 1"
    assert result.suite("three")["status"] == "incompatible"


def test_a_failure_while_sharing_is_confirmed_alone(gpu_project):
    suite = sh(SPAN.format(seconds=4) + 'check b test "$MATRIX_N" = 1', gpu=True, gpu_memory="4GiB")
    result = gpu_project.matrix({"s": suite}, axes={"n": [1, 2]}).run().expect(1)
    assert result.table["s::T.b"] == ["passed", "failed"]
    assert not overlaps(spans(result))
    assert result.stderr.count("n2: waiting for a GPU") == 2


def test_a_split_suite_gets_a_gpu_for_each_part(gpu_project, private_engine):
    private_engine.simulate(count=2)
    gpu_project.write(
        "test_it.py",
        """
        import os, time, pytest
        @pytest.mark.parametrize("n", range(8))
        def test(n):
            time.sleep(0.3)
            pytest.skip(os.popen("nvidia-smi -L").read()[:5])
        """,
    )
    suite = {"run": "pytest", "framework": "pytest", "split": 2, "allow_skips": True}
    gpu_project.matrix({"s": suite}, image=images.ensure(private_engine.api, images.TOOLS))
    result = gpu_project.run()
    seen = {result.detail(f"test[{n}]").message for n in range(8)}
    assert seen == {"Skipped: GPU 0", "Skipped: GPU 1"}


@pytest.mark.parametrize(("allow_skips", "code"), [(False, 3), (True, 0)])
def test_a_skip_for_want_of_the_gpu_that_was_given_is_an_error(gpu_project, allow_skips, code):
    script = "pass a; report b \"<skipped message='no CUDA device found'/>\""
    result = gpu_project.matrix({"s": sh(script, gpu=True, allow_skips=allow_skips)}).run()
    assert ("for want of a GPU" in result.expect(code).suite("s")["reason"]) == bool(code)


def test_a_subtest_that_finds_no_gpu_is_an_error(gpu_project, private_engine):
    gpu_project.write(
        "test_it.py",
        """
        import pytest
        def test(subtests):
            with subtests.test():
                pytest.skip("no CUDA device")
        """,
    )
    suites = {"s": {"run": "pytest", "framework": "pytest"}}
    gpu_project.matrix(suites, image=images.ensure(private_engine.api, images.TOOLS))
    assert "for want of a GPU" in gpu_project.run().expect(3).suite("s")["reason"]


def test_an_incompatible_cell_is_decided_before_any_pull(gpu_project, private_engine):
    private_engine.simulate(driver="535.104.05", cuda="12.2", capability="8.0", name="NVIDIA A100")
    include = [{"cuda": "13.0", "image": "127.0.0.1:1/never:pulled"}]
    gpu_project.matrix(
        {"s": sh("pass a", gpu=True)}, cuda=["12.2", "12.9", "13.0"], axes={"include": include}
    )
    result = gpu_project.run().expect(3)
    assert result.statuses == ["passed", "passed", "incompatible"]
    assert [cell["verdict"]["mode"] for cell in result.cells] == [
        "native",
        "minor-version",
        "incompatible",
    ]
    assert "pulling" not in result.stderr
    gpu_project.run("--incompatible", "skip").expect(0)
    gpu_project.run("--incompatible", "skip", "--only", "cuda=13.0").expect(3)
    plan = json.loads(
        gpu_project.command("plan", "matrix.yaml", "--format", "json").expect(0).stdout
    )
    assert [cell["verdict"] for cell in plan["cells"]] == [
        "native",
        "minor-version",
        "incompatible",
    ]


def test_the_images_own_requirement_is_honoured(gpu_project, private_engine):
    image = images.derive(
        private_engine.api, "tests/picky:1", 'ENV NVIDIA_REQUIRE_CUDA="cuda>=13.1"'
    )
    result = gpu_project.matrix({"s": sh("pass a", gpu=True)}, image=image).run().expect(3)
    assert (
        result.statuses == ["incompatible"] and "NVIDIA_REQUIRE_CUDA" in result.cells[0]["reason"]
    )


def test_forward_compatibility_only_when_asked_for(gpu_project, private_engine):
    private_engine.simulate(driver="535.104.05", cuda="12.2")
    image = images.derive(
        private_engine.api, "tests/compat:1", files={"/usr/local/cuda/compat/libcuda.so.1": ""}
    )
    script = 'if [ -e "${LD_LIBRARY_PATH%%:*}/libcuda.so.1" ]; then pass compat; else pass host; fi'
    gpu_project.matrix({"s": sh(script, gpu=True)}, cuda=["12.9"], image=image)
    assert gpu_project.run().expect(0).outcomes == {"host": "passed"}
    assert gpu_project.run("--forward-compat").expect(0).outcomes == {"compat": "passed"}


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ("nvidia-container-cli: initialization error: nvml error: driver not loaded", "modprobe"),
        ("nvml error: driver/library version mismatch", "reboot"),
        ("#!/bin/sh\necho No devices were found", "shows no GPU"),
    ],
)
def test_no_gpu_is_never_green(gpu_project, private_engine, answer, words):
    private_engine.answer_gpu_requests(answer)
    result = (
        gpu_project.matrix({"gpu": sh("pass a", gpu=True), "cpu": sh("pass a")}).run().expect(3)
    )
    assert words in result.suite("gpu")["reason"]
    assert result.suite("cpu")["status"] == "passed"


def test_a_gpu_that_is_missing_from_the_test_container(gpu_project, private_engine):
    script = (private_engine.folder / "gpus").read_text()
    private_engine.answer_gpu_requests(
        script.replace("\n", '\n[ "$NVIDIA_VISIBLE_DEVICES" = all ] || exit 9\n', 1)
    )
    assert (
        "no GPU in the container"
        in gpu_project.matrix({"s": sh("pass a", gpu=True)}).run().expect(3).cells[0]["reason"]
    )


@pytest.mark.parametrize(("cuda", "code", "toolkit"), [("12.4", 0, "12.4"), ("12.6", 3, "12.4")])
def test_a_column_tests_what_its_heading_says(project, engine, cuda, code, toolkit):
    nvcc = "#!/bin/sh\necho 'Cuda compilation tools, release 12.4, V12.4.131'"
    image = images.derive(engine.api, "tests/nvcc:1", files={"/usr/local/cuda/bin/nvcc": nvcc})
    (cell,) = project.matrix({"s": sh("pass a")}, cuda=[cuda], image=image).run().expect(code).cells
    assert cell["environment"]["toolkit"] == toolkit
    assert ("/usr/local/cuda/bin/nvcc" in cell["reason"]) is bool(code)


def test_an_undetected_toolkit_is_marked_unverified(project):
    assert "unverified" in project.matrix({"s": sh("pass a")}).run().expect(0).stdout.lower()
