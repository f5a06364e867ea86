"""plan, bisect, repro, shell, doctor and clean, through the real command line."""

import json
import os
import pty
import select
import subprocess
import sys

import pytest

from orchestrator.cli.main import COMMANDS
from orchestrator.cuda import facts
from tests.rig import images, servers
from tests.rig.project import Project, sh


def test_plan_answers_for_a_machine_that_is_not_here(bare_project):
    bare_project.matrix(
        {"s": sh("true")}, cuda=["12.2", "12.4", "13.0"], axes={"os": ["ubuntu24.04"]}
    )
    cells = json.loads(
        bare_project.command("plan", "--driver", "535.104.05", "--format", "json").expect(0).stdout
    )["cells"]
    assert [cell["verdict"] for cell in cells] == ["native", "minor-version", "incompatible"]
    assert (cells[1]["id"], cells[1]["image"]) == (
        "cuda12.4-ubuntu24.04",
        "nvidia/cuda:12.4.1-devel-ubuntu24.04",
    )
    assert "no CUDA 12.4 image for ubuntu24.04" in cells[1]["note"]
    assert "--driver" in bare_project.command("plan").expect(0).stderr


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_verbose(bare_project, command):
    assert "-v, --verbose" in bare_project.command(command, "--help").expect(0).stdout


def test_verbose_says_what_is_rebuilt_and_why(project):
    project.matrix({"s": sh("pass a", build="true")}).run().expect(0)
    project.write("new.h", "")
    said = project.run("-v").expect(0).stderr
    assert "new.h" in said
    assert "made the container" in said
    assert "writing report.html took" in said


def test_a_bad_matrix_exits_2_and_writes_nothing(bare_project):
    result = bare_project.matrix({"s": sh("true", path="nowhere")}).run().expect(2)
    assert "matrix.yaml:" in result.stderr and not bare_project.out.exists()


def test_a_narrowed_run_is_compared_with_the_same_part_of_its_baseline(project):
    project.matrix(
        {"a": sh("pass x; fail y"), "b": sh('[ -z "$BREAK" ] && pass x || fail x')},
        cuda=["12.4", "13.0"],
        pass_env="BREAK",
    )
    baseline = project.folder.parent / "baseline"
    project.command("run", "--out", baseline).expect(1)
    gate = ["--baseline", baseline, "--fail-on", "regression", "--only", "cuda=13.0"]
    project.run(*gate, "--suite", "a").expect(0)
    project.run(*gate, "--test", "*.x").expect(0)
    project.run(*gate, BREAK="1").expect(1)


@pytest.fixture
def releases(project, engine):
    for release in facts.releases():
        engine.api.tag(images.PLAIN, "tests/releases", release)
    yield project
    for release in facts.releases():
        images.remove(engine.api, f"tests/releases:{release}")


def test_bisect_finds_an_update_and_steps_over_what_does_not_build(releases):
    after = 'test "$(printf "12.6.2\\n%s\\n" "$MATRIX_CUDA" | sort -V | head -1)" != 12.6.2'
    suite = sh(f"check it {after}", build='[ "$MATRIX_CUDA" != 12.6.1 ]')
    releases.matrix({"s": suite}, cuda=["11.8", "13.0"], image="tests/releases:{cuda_full}")
    result = releases.command("bisect", "matrix.yaml", "--test", "*.it").expect(0)
    assert "passes up to cuda 12.6.0, fails from 12.6.2" in result.stdout
    assert "12.6.1 could not be tested" in result.stdout
    assert result.stdout.count("\ncuda ") <= 9
    assert (
        "no test matches"
        in releases.command("bisect", "matrix.yaml", "--test", "nothing").expect(2).stderr
    )


def build_and_run(engine, folder, dockerfile):
    tag = "tests/repro:1"
    events = list(engine.api.build(str(folder), tag, dockerfile=dockerfile, rm=True, decode=True))
    if any("error" in event for event in events):
        return None, str(events)
    container = engine.api.create_container(tag)
    engine.api.start(container)
    status, output = engine.api.wait(container)["StatusCode"], engine.api.logs(container).decode()
    engine.api.remove_container(container)
    return status, output


@pytest.mark.parametrize("framework", ["gtest", None])
def test_a_repro_folder_shows_the_failure_without_the_product(tools_project, engine, framework):
    project = tools_project
    project.write(
        "t.cc",
        "#include <gtest/gtest.h>\n"
        'TEST(T, it) { EXPECT_LT(MAJOR, 13) << "too new"; }\n'
        "TEST(T, other) { FAIL(); }",
    )
    build = 'g++ -std=c++17 -DMAJOR="$(cat /major)" t.cc -o t -lgtest -lgtest_main'
    run = "./t" if framework else './t --gtest_output=xml:"$RESULTS_DIR/r.xml"'
    suite = {"build": build, "run": run, "gpu": False, "framework": framework}
    project.matrix(
        {"s": suite},
        cuda=["12.9", "13.0"],
        setup='echo "$MATRIX_CUDA_MAJOR" >/major',
        env={"ODD": 'a "$b"\nRUN false'},
    )
    project.run().expect(1)
    project.command("repro", "--run", project.out, "--test", "*.it").expect(0)
    folder = project.folder / "repro"
    status, output = build_and_run(engine, folder, "Dockerfile")
    assert status and "too new" in output
    assert build_and_run(engine, folder, "Dockerfile.good")[0] == 0
    summary = (folder / "README.md").read_text()
    assert "| cuda | 13.0 | 12.9 |" in summary and "docker build" in summary
    project.command("repro", "--run", project.out).expect(2)


@pytest.mark.parametrize("test", ["py::*test_sum[a/1]", "plain::*it's*", "broken::(build)"])
def test_a_repro_holds_just_the_chosen_failure(tools_project, engine, test):
    project = tools_project
    project.write(
        "tests/test_a.py",
        """
        import os, pytest
        @pytest.mark.parametrize("x", ["a/1", "b"])
        def test_sum(x): assert x != "b" and os.environ["MATRIX_CUDA"] == "12.9"
        def test_sum_always(): assert 0
        """,
    )
    body = '$([ "$MATRIX_CUDA" = 12.9 ] || echo "<failure/>")'
    entry = f'<testcase name=\\"it\'s &lt;a>\\">{body}</testcase>'
    suites = {
        "py": {"run": "A=1 pytest", "framework": "pytest", "gpu": False},
        "plain": sh(
            'fail other; mkdir "$RESULTS_DIR/sub"; '
            f'echo "<testsuite>{entry}</testsuite>" >"$RESULTS_DIR/sub/r.xml"'
        ),
        "broken": sh("pass a", build='[ "$MATRIX_CUDA" = 12.9 ]'),
    }
    project.matrix(suites, cuda=["12.9", "13.0"]).run("--suite", test.partition(":")[0]).expect(1)
    project.command("repro", "--run", project.out, "--test", test).expect(0)
    assert build_and_run(engine, project.folder / "repro", "Dockerfile")[0] == (
        None if "build" in test else 1
    )
    assert build_and_run(engine, project.folder / "repro", "Dockerfile.good")[0] == 0


def test_shell_runs_a_command_with_the_gpu_even_when_the_build_fails(gpu_project):
    gpu_project.matrix({"s": sh("true", gpu=True, build="false")}, cuda=["12.4", "13.0"])
    gpu_project.command("shell").expect(2)
    result = gpu_project.command(
        "shell", "--only", "cuda=13.0", "-c", "nvidia-smi -L; ls; echo $MATRIX_CUDA; exit 7"
    ).expect(7)
    assert all(word in result.stdout for word in ("H100", "nonce", "13.0"))
    assert "the build failed" in result.stderr


def test_shell_on_a_terminal(project):
    project.matrix({"s": sh("true")})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "orchestrator", "shell"]
    process = subprocess.Popen(
        command,
        cwd=project.folder,
        env=os.environ | project.env,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    )
    seen = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0.1)[0]:
            seen.extend(os.read(ours, 4096))
        return text in seen

    servers.wait_until(lambda: shows(b"# "))
    os.write(ours, b"[ -t 0 ] && echo on-$((6 * 7)); exit 5\n")
    servers.wait_until(lambda: shows(b"on-42"))
    assert process.wait() == 5


def test_doctor(gpu_project, private_engine, bare_project):
    private_engine.simulate(driver="535.104.05", cuda="12.2")
    lines = [" ".join(line.split()) for line in gpu_project.command("doctor").stdout.splitlines()]
    for start in (
        "engine ok",
        "GPU ok",
        "10.2 to 12.2 native",
        "12.3 to 12.9 minor-version",
        "13.0 to 13.5 incompatible",
    ):
        assert any(line.startswith(start) for line in lines), lines
    assert "--engine local" in bare_project.command("doctor").expect(3).stdout


def test_clean_removes_only_the_products_own(private_engine, tmp_path):
    cache = tmp_path / "cache"
    with servers.Docker() as engine:
        settings = {"image": images.ensure(engine.api, images.PLAIN), "gpus": "none"}
        project = Project(
            tmp_path, {"DOCKER_HOST": engine.host, "ORCHESTRATE_CACHE": str(cache)}, settings
        )
        image = (
            project.matrix({"s": sh("pass a", build="true")})
            .run()
            .expect(0)
            .cells[0]["environment"]["image"]
        )
        images.derive(engine.api, "mine:1", "ENV A=1", parent=image)
        engine.api.create_volume("mine")
        (cache / "logs").mkdir(exist_ok=True)
        (cache / "logs/mine.txt").touch()
        for arguments in (["--older-than", "90d"], ["--max-size", "100GiB"], ["--dry-run"]):
            project.command("clean", *arguments).expect(0)
            assert engine.api.images(image)
        project.command("clean", "--older-than", "").expect(2)
        project.command("clean").expect(0)
        assert sorted(tag for each in engine.api.images() for tag in each["RepoTags"] or []) == [
            "mine:1",
            images.PLAIN,
        ]
        assert [each["Name"] for each in engine.api.volumes()["Volumes"]] == ["mine"]
        assert [path.name for path in cache.rglob("*") if path.is_file()] == ["mine.txt"]
        project.run().expect(0)
