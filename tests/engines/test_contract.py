"""What every engine must do."""

import contextlib
import secrets
import signal
from pathlib import Path

import pytest

from tests.rig import images, servers
from tests.rig.project import Project, sh
from tests.support import require


@pytest.fixture(scope="module")
def podman():
    require(servers.can_start("podman"), "starting Podman needs root and podman")
    with servers.Podman() as server:
        images.ensure(server.api, images.PLAIN)
        yield server


@pytest.fixture(params=["docker", "podman", "local", "kubernetes"])
def anywhere(request, tmp_path):
    if request.param == "local":
        return Project(tmp_path, settings={"engine": "local", "gpus": "none"})
    if request.param == "podman":
        host = request.getfixturevalue("podman").host
        return Project(
            tmp_path,
            {"DOCKER_HOST": host},
            {"image": images.PLAIN, "gpus": "none", "network": "none"},
        )
    return request.getfixturevalue(
        "cluster_project" if request.param == "kubernetes" else "project"
    )


def test_suites_are_built_run_and_judged(anywhere):
    anywhere.write("good/data.txt", "baked in")
    anywhere.write("bad/main.c", "")
    anywhere.matrix(
        {
            "good": sh(
                """
                check built grep -q "baked in for 12.4 on 80" built.txt
                check variables test "$MATRIX_CUDA_MAJOR $MATRIX_KIND $SEED $FROM_BEFORE" = "12 a b 12.4 yes"
                check passed_on test "$TOKEN" = hush-hush-hush
                check not_passed_on test -z "$OTHER"
                check no_input test -z "$(cat)"
                check fresh test ! -e left-behind
                touch left-behind
                fail wrong "token $TOKEN"
                echo "token $TOKEN"
                """,
                path="good",
                build='echo "$(cat data.txt) for $MATRIX_CUDA on $CUDAARCHS" >built.txt',
                before="export FROM_BEFORE=yes",
            ),
            "bad": sh(
                "pass never", path="bad", build="echo 'main.c:3: error: no such thing'; exit 2"
            ),
            "gpu": sh("pass never", path="good", gpu=True),
        },
        axes={"kind": ["a b"]},
        env={"SEED": "{cuda}"},
        pass_env=["TOKEN"],
    )
    for _ in range(2):
        result = anywhere.run(TOKEN="hush-hush-hush", OTHER="x").expect(1)
        assert result.outcomes == {
            **dict.fromkeys(
                ["built", "variables", "passed_on", "not_passed_on", "no_input", "fresh"], "passed"
            ),
            "wrong": "failed",
        }
        assert [each["status"] for each in result.cells[0]["suites"]] == [
            "failed",
            "build_failed",
            "not_run",
        ]
        assert result.suite("bad")["reason"] == "main.c:3: error: no such thing"
    assert not any(
        b"hush-hush" in path.read_bytes() for path in anywhere.out.rglob("*") if path.is_file()
    )
    assert sorted(path.name for path in (anywhere.folder / "good").iterdir()) == ["data.txt"]


def test_nothing_absent_is_green(anywhere):
    anywhere.write("old/stale.xml", "<testsuite><testcase name='stale'/></testsuite>")
    anywhere.matrix(
        {
            "no_file": sh("true"),
            "stale": sh("true", junit="old/*.xml"),
            "empty": sh(': >"$RESULTS_DIR/a.xml"'),
            "cut_off": sh(
                """echo '<testsuite><testcase name="a"/><testca' >"$RESULTS_DIR/a.xml" """
            ),
            "no_tests": sh("""echo '<testsuite/>' >"$RESULTS_DIR/a.xml" """),
            "all_skipped": sh("report a '<skipped/>'"),
            "link": sh('pass a; ln -s /etc/passwd "$RESULTS_DIR/b.xml"'),
            "linked_folder": sh('pass a; ln -s /etc "$RESULTS_DIR/more"'),
            "one_of_two": sh(
                'pass a; cp "$RESULTS_DIR/a.xml" one.xml', junit=["one.xml", "two.xml"]
            ),
            "stopped": sh("pass a; false\npass b"),
            "missing": sh("./no-such-program"),
            "bad_before": sh("pass a", before="echo no luck; false"),
            "unexplained": sh("pass a; exit 5"),
            "crash": sh("kill -SEGV $$"),
            "hang": sh("pass a; sleep 600", timeout="3s"),
        }
    )
    suites = {
        each["name"]: (each["status"], each["reason"])
        for each in anywhere.run().expect(1).cells[0]["suites"]
    }
    expected = {
        "no_file": ("error", "wrote no JUnit file"),
        "stale": ("error", "wrote no JUnit file"),
        "empty": ("error", "empty"),
        "cut_off": ("error", "cut off"),
        "no_tests": ("error", "no tests"),
        "all_skipped": ("error", "skipped"),
        "link": ("error", "b.xml is a link"),
        "linked_folder": ("error", "more is a link"),
        "one_of_two": ("error", "no JUnit file matches two.xml"),
        "stopped": ("failed", "status 1"),
        "missing": ("error", "could not start"),
        "bad_before": ("error", "no luck"),
        "unexplained": ("failed", "status 5"),
        "crash": ("failed", "SIGSEGV"),
        "hang": ("failed", "timed out after 3 s"),
    }
    for name, (status, words) in expected.items():
        assert suites[name][0] == status and words in suites[name][1], (name, suites[name])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_reports_what_finished(anywhere, number):
    nap = f"600.{secrets.randbelow(10**9)}"
    anywhere.matrix(
        {
            "s": sh(
                '[ "$MATRIX_N" = 1 ] || { echo asleep; setsid sleep $NAP & sleep $NAP; }; pass a'
            )
        },
        axes={"n": [1, 2]},
        env={"NAP": nap},
    )
    process = anywhere.start_run()
    log = anywhere.out / "cells/cuda12.4-n2/suites/s/run.log"
    servers.wait_until(
        lambda: (
            "\nasleep" in log.read_text() and list(anywhere.out.glob("cells/cuda12.4-n1/*.json"))
        )
    )
    servers.wait_until(lambda: sleepers(nap) == 2)
    process.send_signal(number)
    result = anywhere.finish(process).expect(128 + number)
    assert result.table == {"s::T.a": ["passed", "lost"]}
    assert result.cells[1]["reason"] == "interrupted"
    servers.wait_until(lambda: not sleepers(nap), 10)


def sleepers(nap):
    found = 0
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            found += path.read_bytes() == f"sleep\0{nap}\0".encode()
    return found


def test_podman_never_passes_for_a_gpu_run(podman, tmp_path):
    project = Project(
        tmp_path, {"DOCKER_HOST": podman.host}, {"image": images.PLAIN, "network": "none"}
    )
    result = project.matrix({"s": sh("pass a", gpu=True)}).run().expect(3)
    assert result.statuses == ["error"]
    assert "CDI" in result.cells[0]["reason"]
    assert not result.table
