"""The wheel, installed in a fresh environment and used far from the checkout."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.rig.project import Result

CHECKOUT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def uv(*arguments):
    done = subprocess.run([sys.executable, "-m", "uv", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    uv("build", "--wheel", "--python", sys.executable, "--out-dir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def program(wheel, tmp_path_factory):
    venv = tmp_path_factory.mktemp("venv")
    uv("venv", "--python", sys.executable, venv)
    uv("pip", "install", "--python", venv, wheel)
    return venv / "bin/orchestrate"


@pytest.fixture
def orchestrate(program, tmp_path):
    env = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "GITHUB_"))
    }
    env["DOCKER_HOST"] = f"unix://{tmp_path}/nothing.sock"

    def call(*arguments):
        done = subprocess.run(
            [program, *arguments],
            cwd=tmp_path,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        return Result(
            done.returncode, done.stdout, done.stderr, tmp_path / "orchestrate-results/latest"
        ).expect(0)

    return call


def test_the_wheel_holds_every_file_that_is_read_at_run_time(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name.removeprefix("orchestrator/shipped/") for name in archive.namelist()}
    patterns = (
        "orchestrator/cuda/data/*",
        "orchestrator/report/html/assets/*",
        "images/*.*",
        "examples/workflows/*",
    )
    wanted = [
        path
        for pattern in (*patterns, "suites/**/*.cu", "suites/*/Makefile")
        for path in CHECKOUT.glob(pattern)
    ]
    assert wanted
    assert {path.relative_to(CHECKOUT).as_posix() for path in wanted} - held == set()


def test_init_then_the_shipped_toolchain_suite(orchestrate, tmp_path):
    orchestrate("init")
    assert "suites" in json.loads((tmp_path / "matrix.schema.json").read_text())["properties"]
    run = orchestrate(
        "run", "matrix.yaml", "--engine", "local", "--only", "cuda=12.9", "--suite", "toolchain"
    )
    assert run.table["toolchain::arch.sm_90"] == ["passed"]
    assert run.table["toolchain::arch.sm_110"] == ["known"]
    assert "toolchain" in (run.folder / "report.html").read_text()


def test_the_pytest_plugin_is_shipped(orchestrate, tmp_path):
    (tmp_path / "test_it.py").write_text("def test_it():\n    assert 1 + 1 == 2\n")
    orchestrate("init", "--no-gpu")
    assert orchestrate(
        "run", "matrix.yaml", "--engine", "local", "--only", "cuda=12.9"
    ).outcomes == {"test_it": "passed"}
