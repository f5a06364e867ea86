"""Real nvcc from conda-forge, on the local engine and on a plain base image."""

import os
import re

import pytest

from orchestrator.build import conda
from orchestrator.support import files
from tests.rig.project import Project, sh

pytestmark = pytest.mark.slow

MAKEFILE = """
CUDA := $(dir $(shell command -v nvcc))..
program: main.o other.o
\tnvcc $^ -o $@ -L$(CUDA)/lib64
%.o: %.cu
\tnvcc -arch=sm_$(CUDAARCHS) $(FLAGS) -Ifirst -isystem second -MMD -c $< -o $@
"""
CMAKE = """
cmake_minimum_required(VERSION 3.24)
project(example CUDA CXX)
find_package(CUDAToolkit REQUIRED)
add_executable(program main.cu other.cu)
target_include_directories(program PRIVATE first second)
"""
MAIN = """
#include <cstdio>
#include <value.h>
#ifndef __CUDA_ARCH__
#define HOST_ONLY 1
#else
#define HOST_ONLY 0
#endif
#ifndef FLAG
#define FLAG 0
#endif
__global__ void kernel(int* out) { *out = VALUE; }
int main() { printf("v%d_%d_%d", VALUE, HOST_ONLY, FLAG); }
"""


@pytest.fixture(params=["local", "docker"])
def nvcc_project(request, tmp_path):
    if request.param == "local":
        project = Project(tmp_path, settings={"engine": "local", "gpus": "none"})
    else:
        project = request.getfixturevalue("project")
    project.settings |= {"toolkit": "conda", "packages": ["cmake"]}
    project.write("main.cu", MAIN)
    project.write(
        "other.cu", f"__global__ void other_{(project.folder / 'nonce').read_text()}() {{}}"
    )
    project.write("second/value.h", "#define VALUE 1")
    return project


def compile_and_run(project, build, program, *flags, **env):
    """What the program printed, and the files that were really compiled."""
    logged = f"export CCACHE_STATSLOG=$PWD/stats; {build}"
    project.matrix(
        {"s": sh(f'report "$({program})"; cat stats || true', build=logged)}, cuda=["12.9"], env=env
    )
    result = project.run(*flags).expect(0)
    assert result.cells[0]["environment"]["nvcc"] == "12.9.86"
    missed = re.findall(r"# \S*?(main|other)\.cu\n(?:[^#].*\n)*?cache_miss", result.log("s"))
    return *result.outcomes, sorted(missed)


def test_an_edit_recompiles_only_its_files_and_equals_a_clean_build(nvcc_project):
    project = nvcc_project
    project.write("Makefile", MAKEFILE)

    def make(*flags, **env):
        return compile_and_run(project, 'make -j"$JOBS"', "./program", *flags, **env)

    assert make() == ("v1_1_0", ["main", "other"])
    os.utime(project.write("second/value.h", "#define VALUE 2"), (1, 1))
    assert make() == ("v2_1_0", ["main"])
    project.write("main.cu", MAIN.replace("HOST_ONLY 1", "HOST_ONLY 3"))
    assert make("--cache", "readonly")[0] == "v2_3_0"
    project.write("nonce", "so that the image is not reused")
    assert make() == ("v2_3_0", ["main"])
    assert make(NVCC_APPEND_FLAGS="-DFLAG=4")[0] == "v2_3_4"
    project.write("first/value.h", "#define VALUE 5")
    assert make()[0] == "v5_3_0"
    (project.folder / "other.cu").unlink()
    assert project.run().expect(1).statuses == ["build_failed"]


@pytest.mark.parametrize(
    "compile_it",
    [
        "mkdir first; [ $N = 1 ] || echo '#define VALUE 2' >first/value.h; nvcc -Ifirst -Isecond",
        "mkdir first; [ $N = 1 ] || echo '#define VALUE 2' >first/value.h; g++ -x c++ -D__global__= -Ifirst -Isecond",
        "echo -I$DIR >flags; nvcc --options-file=flags",
        "echo -I$DIR >flags; nvcc --options-file flags",
        "echo -I$DIR >flags; nvcc -Xcompiler @flags",
        "INCLUDES=-I$DIR nvcc",
    ],
)
def test_what_a_build_generates_cannot_leave_an_object_stale(local_project, compile_it):
    local_project.write("main.cu", MAIN)
    local_project.write("second/value.h", "#define VALUE 1")
    local_project.write("third/value.h", "#define VALUE 2")
    build = f"{compile_it} -c main.cu; nvcc main.o -o program"
    for number, folder in (("1", "second"), ("2", "third")):
        assert (
            compile_and_run(local_project, build, "./program", N=number, DIR=folder)[0]
            == f"v{number}_1_0"
        )


def test_cmake_uses_the_cache_too(nvcc_project):
    nvcc_project.write("CMakeLists.txt", CMAKE)
    build = 'cmake -B build && cmake --build build -j "$JOBS"'
    assert compile_and_run(nvcc_project, build, "build/program") == ("v1_1_0", ["main", "other"])
    nvcc_project.write("second/value.h", "#define VALUE 2")
    assert compile_and_run(nvcc_project, build, "build/program") == ("v2_1_0", ["main"])


@pytest.fixture
def local_project(bare_project):
    bare_project.settings = {"engine": "auto", "gpus": "auto"}
    return bare_project


def test_a_compile_error_is_a_result_for_that_toolkit(local_project):
    local_project.write("a.cu", "#include <cuda_fp4.h>")
    result = (
        local_project.matrix(
            {"s": sh("pass a", build="nvcc -E a.cu >/dev/null")}, cuda=["12.4", "12.9"]
        )
        .run()
        .expect(1)
    )
    assert result.statuses == ["build_failed", "passed"]
    assert "cuda_fp4.h: No such file" in result.cells[0]["reason"]
    assert "No container was used" in result.stdout


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"setup": "true"}, "`setup`"),
        ({"cuda": ["11.8"]}, "12.0 and later"),
        ({"axes": {"os": ["ubi1"]}}, "the os ubi1"),
    ],
)
def test_what_the_local_engine_cannot_honour(local_project, settings, words):
    assert (
        words
        in local_project.matrix({"s": sh("pass a")}, **settings).run().expect(3).cells[0]["reason"]
    )


def test_a_real_older_library_on_the_search_path_is_named(local_project):
    old = conda.install(["cuda-cudart"], "linux-64", "12.4") / "lib"
    local_project.write(
        "a.cc",
        'extern "C" int cudaRuntimeGetVersion(int*); int main() { int v; cudaRuntimeGetVersion(&v); }',
    )
    build = "g++ a.cc -lcudart -Wl,--enable-new-dtags -o a"
    planted = {"LD_LIBRARY_PATH": str(old)}
    suites = {
        "own": sh("./a; pass a", build=build),
        "planted": sh("./a; pass a", build=build, env=planted),
        "bundled": sh("./a; pass a", build=build, env=planted, cuda_libraries="bundled"),
    }
    result = local_project.matrix(suites, cuda=["12.9"]).run().expect(3)
    assert [each["status"] for each in result.cells[0]["suites"]] == ["passed", "error", "passed"]
    assert result.table["planted::T.a"] == ["lost"]
    assert re.search(
        r"libcudart\.so\.12\.4\.127, which is cudart 12\.4\.127 from CUDA 12\.4",
        result.suite("planted")["reason"],
    )
    assert {each["version"] for each in result.cells[0]["environment"]["libraries"]} == {
        "12.4.127",
        "12.9.79",
    }


def test_the_local_engine_removes_no_file_of_the_users(local_project, tmp_path):
    (tmp_path / "mine.xml").touch()
    (local_project.folder / "reports").symlink_to(tmp_path)
    for pattern in (f"{tmp_path}/*.xml", "reports/*.xml"):
        local_project.matrix({"s": sh("pass a", junit=pattern)}).run().expect(3)
        assert (tmp_path / "mine.xml").exists()


def test_another_toolkits_nvcc_named_by_its_path_is_an_error(local_project):
    other = conda.install(["cuda-nvcc-tools"], "linux-64", "12.4") / "bin/nvcc"
    suites = {
        "build": sh("pass a", build=f"{other} --version"),
        "run": sh(f"{other} --version; pass a"),
    }
    result = local_project.matrix(suites, cuda=["12.9"]).run().expect(3)
    assert all(
        f"{other} ran, which is CUDA 12.4" in each["reason"] for each in result.cells[0]["suites"]
    )


def test_the_shipped_matrix_differs_between_toolkits_and_says_what_did_not_run(bare_project):
    flags = [
        "--only",
        "cuda=12.4",
        "--only",
        "cuda=13.0",
        "--gpus",
        "none",
        "--out",
        bare_project.out,
    ]
    result = bare_project.command("run", files.SHIPPED / "matrix.yaml", *flags).expect(0)
    assert result.statuses == ["partial", "partial"]
    assert result.table["toolchain::arch.sm_70"] == ["passed", "known"]
    assert result.table["toolchain::arch.sm_100"] == ["known", "passed"]
    assert "it needs a GPU, and gpus is none" in result.stdout
