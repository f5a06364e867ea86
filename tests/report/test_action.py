import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.report.steps import Job, finish
from tests.support import require


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


def test_it_installs_from_its_own_folder(job):
    require(shutil.which("uv") or shutil.which("uv", path=Path(sys.executable).parent), "uv is not on the PATH")
    assert finish(job.start_action("install")) == (0, "")
    (program,) = Path(job.files["GITHUB_PATH"].read_text().strip()).iterdir()
    (job.workspace / "a.xml").write_text('<testsuite><testcase name="a"/></testsuite>')
    subprocess.run([program, "merge", "a.xml", "--out", "out"], cwd=job.workspace, check=True)
    assert "<h1>Passed</h1>" in (job.workspace / "out/report.html").read_text(encoding="utf-8")


def test_inputs_stay_text_and_the_product_becomes_the_steps_process(job):
    recorder = job.temp / "orchestrate"
    recorder.write_text('#!/bin/sh\nprintf "%s\\n" $$ "$@"\n')
    recorder.chmod(0o755)
    job.files["GITHUB_PATH"].write_text(str(job.temp))
    inputs = {"only": "cuda=>=12\n\n os=$(touch x) *\n", "arguments": "--jobs\n2", "engine": "", "fail_on": "any"}
    process = job.start_action("run", matrix="-a b.yaml", out="o", **inputs)
    assert finish(process)[1].splitlines() == [
        *(str(process.pid), "run", "--out=o", "--engine=docker", "--gpus=all", "--incompatible=fail"),
        *("--only=cuda=>=12", "--only=os=$(touch x) *", "--fail-on=any", "--cache=readwrite", "--jobs", "2"),
        *("--", "-a b.yaml"),
    ]
