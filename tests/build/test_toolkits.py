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


GENERATE_HEADER = "mkdir first; [ $N = 1 ] || echo '#define VALUE 2' >first/value.h"


@pytest.mark.parametrize(
    "compile_it",
    [
        f"{GENERATE_HEADER}; nvcc -Ifirst -Isecond",
        f"{GENERATE_HEADER}; g++ -x c++ -D__global__= -Ifirst -Isecond",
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
        printed, _ = compile_and_run(local_project, build, "./program", N=number, DIR=folder)
        assert printed == f"v{number}_1_0"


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
    suites = {"s": sh("pass a", build="nvcc -E a.cu >/dev/null")}
    result = local_project.matrix(suites, cuda=["12.4", "12.9"]).run().expect(1)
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
    result = local_project.matrix({"s": sh("pass a")}, **settings).run().expect(3)
    assert words in result.cells[0]["reason"]


ASK_RUNTIME_VERSION = """
extern "C" int cudaRuntimeGetVersion(int*);
int main() { int version; cudaRuntimeGetVersion(&version); }
"""


def run_with_an_older_runtime(project, **settings):
    older = conda.install(["cuda-cudart"], "linux-64", "12.4") / "lib"
    project.write("a.cc", ASK_RUNTIME_VERSION)
    build = "g++ a.cc -lcudart -Wl,--enable-new-dtags -o a"
    suite = sh("./a; pass a", build=build, env={"LD_LIBRARY_PATH": str(older)}, **settings)
    return project.matrix({"s": suite}, cuda=["12.9"]).run()


def test_an_older_library_on_the_search_path_is_named(local_project):
    result = run_with_an_older_runtime(local_project).expect(3)
    assert result.outcomes == {"a": "lost"}
    named = "libcudart.so.12.4.127, which is cudart 12.4.127 from CUDA 12.4"
    assert named in result.suite("s")["reason"]


def test_a_bundled_library_is_recorded_with_its_toolkit(local_project):
    result = run_with_an_older_runtime(local_project, cuda_libraries="bundled").expect(0)
    (library,) = result.cells[0]["environment"]["libraries"]
    assert (library["version"], library["toolkits"]) == ("12.4.127", ["12.4"])


@pytest.mark.parametrize("pattern", ["{outside}/*.xml", "reports/*.xml"])
def test_the_local_engine_removes_no_file_of_the_users(local_project, tmp_path, pattern):
    (tmp_path / "mine.xml").touch()
    (local_project.folder / "reports").symlink_to(tmp_path)
    suites = {"s": sh("pass a", junit=pattern.format(outside=tmp_path))}
    local_project.matrix(suites).run().expect(3)
    assert (tmp_path / "mine.xml").exists()


@pytest.mark.parametrize(
    ("step", "libraries"), [("build", "toolkit"), ("build", "bundled"), ("run", "toolkit")]
)
def test_another_toolkits_nvcc_named_by_its_path_is_an_error(local_project, step, libraries):
    other = conda.install(["cuda-nvcc-tools"], "linux-64", "12.4") / "bin/nvcc"
    suite = sh("pass a", cuda_libraries=libraries) | {step: f"{other} --version"}
    result = local_project.matrix({"s": suite}, cuda=["12.9"]).run().expect(3)
    assert f"{other} ran, which is CUDA 12.4" in result.suite("s")["reason"]


def test_a_projects_own_header_comes_before_a_packages(local_project):
    local_project.write("vendored/gtest/gtest.h", "#define IS_VENDORED")
    local_project.write("t.cc", "#include <gtest/gtest.h>\n#ifndef IS_VENDORED\n#error\n#endif")
    suite = sh("pass a", build="g++ -isystem vendored -c t.cc", packages=["gtest"])
    assert local_project.matrix({"s": suite}).run().statuses == ["passed"]


def test_another_toolkits_static_runtime_is_an_error(local_project):
    older = conda.install(["cuda-cudart-static"], "linux-64", "12.4") / "targets/x86_64-linux/lib"
    local_project.write("a.cc", ASK_RUNTIME_VERSION)
    build = f"g++ a.cc -s -L{older} -lcudart_static -ldl -lrt -lpthread -o a"
    result = local_project.matrix({"s": sh("pass a", build=build)}, cuda=["12.9"]).run().expect(3)
    assert "libcudart_static.a of CUDA 12.4, not 12.9" in result.suite("s")["reason"]


@pytest.mark.parametrize(
    ("made_by", "flags"), [("12.4", "-dc"), ("13.0", "-Xfatbin -compress-all")]
)
def test_a_compressed_object_from_another_toolkit_is_an_error(
    local_project, tmp_path, made_by, flags
):
    local_project.write("k.cu", "__global__ void kernel() {}")
    kept = tmp_path / "k.o"
    compile_it = sh(f"nvcc -c {flags} k.cu; cp k.o {kept}; pass a")
    local_project.matrix({"s": compile_it}, cuda=[made_by]).run().expect(0)

    copy_it = sh("pass a", build=f"cp {kept} .")
    result = local_project.matrix({"s": copy_it}, cuda=["12.9"]).run().expect(3)
    assert f"compiled by CUDA {made_by}, not 12.9, is in k.o" in result.suite("s")["reason"]


def test_a_gcc_axis_that_installs_nothing_is_an_error_where_it_is_wrong(local_project):
    local_project.write("a.cc", "int main() {}")
    suites = {"s": sh("pass a", build="g++ -c a.cc")}
    result = local_project.matrix(suites, cuda=["12.9"], axes={"gcc": [9, 12]}).run().expect(3)
    assert result.statuses == ["error", "passed"]


def test_the_shipped_matrix_differs_between_toolkits_and_says_what_did_not_run(bare_project):
    flags = ["--only=cuda=12.4", "--only=cuda=13.0", "--gpus=none", "--out", bare_project.out]
    result = bare_project.command("run", files.SHIPPED / "matrix.yaml", *flags).expect(0)
    assert result.statuses == ["partial", "partial"]
    assert result.table["toolchain::arch.sm_70"] == ["passed", "known"]
    assert result.table["toolchain::arch.sm_100"] == ["known", "passed"]
    assert "it needs a GPU, and gpus is none" in result.stdout
