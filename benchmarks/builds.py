"""From an edit to the report, against a shell loop and against `docker buildx bake` with ccache."""

import json
import secrets
import statistics
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import PRODUCT, measure, report
from orchestrator.cuda import facts

KERNEL = """__global__ void scale{n}(float* data, int size) {{
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < size) data[i] = data[i] * {n} + {salt};
}}
int check{n}() {{ return {salt} != 0; }}
"""
MAKEFILE = """NVCC ?= nvcc
suite: $(patsubst %.cu,%.o,$(wildcard *.cu))
\tnvcc $^ -o $@
%.o: %.cu
\t$(NVCC) -O2 -arch=sm_80 -c $< -o $@
"""
PLAIN_DOCKERFILE = """ARG BASE
FROM $BASE
COPY suite /suite
WORKDIR /suite
RUN --network=none make -j"$(nproc)"
"""
CACHED_DOCKERFILE = """ARG BASE
FROM $BASE
COPY suite /suite
WORKDIR /suite
ARG CACHE
RUN --network=none --mount=type=cache,id=$CACHE,target=/ccache \\
  CCACHE_DIR=/ccache make -j"$(nproc)" NVCC="ccache nvcc"
"""
RUN = (
    'docker run --rm -v "$PWD/results/{cuda}:/results" -e RESULTS_DIR=/results '
    "{name}:{cuda} ./suite"
)


def _write_kernel(folder: Path, number: int) -> None:
    (folder / "suite" / f"k{number}.cu").write_text(
        KERNEL.format(n=number, salt=secrets.randbelow(10**6) + 1)
    )


def _write_project(folder: Path, files: int, bases: dict[str, str], image: str) -> None:
    (folder / "suite").mkdir(parents=True)
    numbers = range(1, files)
    for number in numbers:
        _write_kernel(folder, number)
    case = "<testcase classname='K' name='k{n}'>%s</testcase>"
    (folder / "suite/main.cu").write_text(
        "#include <cstdio>\n#include <cstdlib>\n#include <string>\n"
        + "".join(f"int check{n}();\n" for n in numbers)
        + "int main() {\n"
        + '  FILE* out = fopen((std::string(getenv("RESULTS_DIR")) + "/r.xml").c_str(), "w");\n'
        + f"  fputs(\"<testsuite name='{secrets.token_hex(4)}'>\", out);\n"
        + "".join(
            f'  fprintf(out, "{case.format(n=n)}", check{n}() ? "" : "<failure/>");\n'
            for n in numbers
        )
        + '  fputs("</testsuite>", out);\n}\n'
    )
    (folder / "suite/Makefile").write_text(MAKEFILE)
    suite = {"path": "suite", "build": 'make -j"$JOBS"', "run": "./suite", "gpu": False}
    matrix = {
        "matrix": {"cuda": list(bases)},
        "image": image,
        "gpus": "none",
        "suites": {"k": suite},
    }
    (folder / "matrix.yaml").write_text(json.dumps(matrix))
    (folder / ".dockerignore").write_text("*\n!suite\n")
    (folder / "plain.Dockerfile").write_text(PLAIN_DOCKERFILE)
    (folder / "Dockerfile").write_text(CACHED_DOCKERFILE)
    targets = {
        f"c{cuda.replace('.', '_')}": {
            "args": {"BASE": base, "CACHE": secrets.token_hex(4)},
            "tags": [f"bench-bake:{cuda}"],
        }
        for cuda, base in bases.items()
    }
    (folder / "docker-bake.json").write_text(
        json.dumps({"group": {"default": {"targets": list(targets)}}, "target": targets})
    )


def run(
    work: Path, image: str, toolkits: Sequence[str], sizes: Sequence[int], repeats: int
) -> None:
    bases = {
        cuda: image.format(cuda=cuda, cuda_full=facts.image_version(cuda)) for cuda in toolkits
    }
    loop = "".join(
        f"docker build -q -f plain.Dockerfile --build-arg BASE={base} -t bench-loop:{cuda} .\n"
        f"{RUN.format(name='bench-loop', cuda=cuda)}\n"
        for cuda, base in bases.items()
    )
    runs = "".join(
        f'{RUN.format(name="bench-bake", cuda=cuda)} & pids="$pids $!"\n' for cuda in bases
    )
    pipelines = {
        "orchestrate": [*PRODUCT, "run", "matrix.yaml", "--out", "out"],
        "bake": [
            "sh",
            "-ec",
            f'docker buildx bake --load\npids=\n{runs}for pid in $pids; do wait "$pid"; done',
        ],
        "loop": ["sh", "-ec", loop],
    }
    for files in sizes:
        folder = work / f"builds{files}"
        _write_project(folder, files, bases, image)
        for state, times in (("cold", 1), ("unchanged", repeats), ("one file edited", repeats)):
            seconds: dict[str, list[float]] = {name: [] for name in pipelines}
            for turn in range(times):
                if state == "one file edited":
                    _write_kernel(folder, 1)
                for name, command in pipelines.items():
                    # The loop compiles everything after any edit, so once is enough.
                    if name != "loop" or not turn or state == "unchanged":
                        seconds[name].append(measure(command, folder).seconds)
            medians = {name: statistics.median(each) for name, each in seconds.items()}
            report(
                f"{len(bases)} toolkits x {files} files, {state}",
                medians.pop("orchestrate"),
                medians,
            )
