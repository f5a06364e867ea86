"""What is particular to GoogleTest, pytest and CTest."""

import signal
import time

import pytest

from tests.rig.project import sh


@pytest.mark.parametrize(
    ("trouble", "words"),
    [("before", "before its first test"), ("after", "after its last test"), ("status", "status 9")],
)
def test_gtest_trouble_outside_the_tests(scripted, trouble, words):
    assert words in scripted("gtest", "a=pass", env={"TROUBLE": trouble}).expect(1).reason


def test_gtest_repeats_cannot_hide_a_failure(scripted):
    run = scripted("gtest", "a=flaky DISABLED_b=fail", "--gtest_repeat=2").expect(1)
    assert run.outcomes == {"a": "flaky", "DISABLED_b": "skipped"}


def test_gtest_repeats_cannot_hide_a_crash(scripted):
    run = scripted("gtest", "a=crash_on_repeat", "--gtest_repeat=2").expect(1)
    assert run.outcomes == {"a": "crashed"}


@pytest.mark.parametrize("second", ["a=pass", "b=pass"])
def test_an_exit_in_the_first_of_two_gtest_programs_is_seen(scripted, local_project, second):
    local_project.write("both.sh", f'SCRIPT=a=exit scripted "$@"; SCRIPT={second} scripted "$@"')
    assert scripted("gtest", "", run="sh both.sh").expect(1).outcomes["a"] == "crashed"


def test_a_gtest_case_that_closes_the_console_is_not_blamed(scripted):
    run = scripted("gtest", "a=close_console b=pass c=segfault").expect(1)
    assert run.outcomes == {"a": "passed", "b": "passed", "c": "crashed"}
    assert run.reason == ""


def test_tests_that_a_global_environment_kept_from_running_have_not_passed(scripted):
    run = scripted("gtest", "a=fail", env={"TROUBLE": "skip_all"}).expect(3)
    assert run.outcomes == {"a": "skipped"}


def test_a_gtest_program_without_the_default_printer(scripted):
    run = scripted("gtest", "a=pass b=segfault c=fail d=pass e=exit", env={"QUIET": "1"}).expect(1)
    assert list(run.outcomes.values()) == ["passed", "crashed", "failed", "passed", "crashed"]


def test_the_users_gtest_shard_holds_after_a_restart(scripted):
    shard = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "0"}
    run = scripted("gtest", "a=segfault b=fail c=pass d=fail e=pass", env=shard).expect(1)
    assert run.outcomes == {"a": "crashed", "c": "passed", "e": "passed"}


def test_pytest_setup_only_has_run_no_test(scripted):
    assert scripted("pytest", "a=fail", "--setup-only").expect(3).outcomes == {"a": "skipped"}


def test_pytest_exit_is_a_crash(scripted):
    run = scripted("pytest", "a=pass b=quit c=pass").expect(1)
    assert run.outcomes == {"a": "passed", "b": "crashed", "c": "passed"}


def test_tests_that_pytest_x_left_out_are_lost(scripted):
    run = scripted("pytest", "a=fail b=pass", "-x").expect(1)
    assert run.outcomes == {"a": "failed", "b": "lost"}


def test_pytest_rows_are_those_of_its_own_junit_file(local_project):
    local_project.write("lib/helper.py", "")
    local_project.write("tests/test_broken.py", "import missing")
    local_project.write(
        "tests/test_kinds.py",
        """
        import helper, os, pytest, sys
        @pytest.fixture
        def broken():
            yield
            raise RuntimeError("teardown")
        class TestGroup:
            @pytest.mark.parametrize("text", ["a.b::c", "<&> é@x"])
            def test_text(self, text): pass
        def test_teardown(broken): pass
        @pytest.mark.xfail
        def test_expected(): assert 0
        def test_capture(capfd):
            assert sys.stdout.fileno()
            os.write(1, b"from C")
            assert capfd.readouterr().out == "from C"
        def test_subtests(subtests):
            with subtests.test(): assert 0
            with subtests.test(): pass
        """,
    )
    command = "PYTHONPATH=lib pytest"
    plain = f'{command} --continue-on-collection-errors --junitxml="$RESULTS_DIR/r.xml"'
    suites = {"a": {"run": command, "framework": "pytest", "gpu": False}, "b": sh(plain)}
    table = local_project.matrix(suites).run().expect(1).table
    ours = {test[3:]: outcomes[0] for test, outcomes in table.items() if test.startswith("a::")}
    theirs = {test[3:]: outcomes[0] for test, outcomes in table.items() if test.startswith("b::")}
    assert ours == theirs
    assert sorted(ours.values()) == [*["error"] * 2, "failed", *["passed"] * 3, "skipped"]


def test_a_pytest_inside_a_test_has_its_own_fixtures(local_project):
    local_project.write(
        "test_outer.py",
        """
        def test_outer(pytester):
            inner = "def teardown_module(): raise OSError\\ndef test_inner(): pass"
            pytester.makepyfile(test_inner=inner)
            pytester.runpytest().assert_outcomes(passed=1, errors=1)
        """,
    )
    local_project.matrix({"s": {"run": "pytest -p pytester", "framework": "pytest", "gpu": False}})
    assert local_project.run().expect(0).outcomes == {"test_outer": "passed"}


def ctest(project, tests, arguments="", known_issues=(), **settings):
    project.write("CTestTestfile.cmake", tests)
    suite = {"run": f"ctest {arguments}", "framework": "ctest", "gpu": False, **settings}
    return project.matrix({"s": suite}, known_issues=list(known_issues))


def test_ctest_stopping_early_loses_the_rest(local_project):
    project = ctest(local_project, "add_test(a false)\nadd_test(b false)", "--stop-on-failure")
    assert project.run().expect(1).outcomes == {"a": "failed", "b": "lost"}


def test_ctests_own_numbers_hold_in_a_split(local_project):
    tests = "".join(f"add_test(t{number} true)\n" for number in range(1, 7))
    project = ctest(local_project, tests, "-I 4,6", split=2)
    assert sorted(project.run().expect(0).outcomes) == ["t4", "t5", "t6"]


def test_ctests_own_exclusions_hold_in_a_split(local_project):
    tests = "".join(f"add_test(t{number} true)\n" for number in range(1, 5))
    project = ctest(local_project, tests, "-E t2", split=2)
    assert sorted(project.run().expect(0).outcomes) == ["t1", "t3", "t4"]


def test_ctests_post_test_command_is_never_excused(local_project):
    local_project.write("CTestCustom.cmake", "set(CTEST_CUSTOM_POST_TEST false)")
    project = ctest(local_project, "add_test(a false)", "", [{"test": "a*"}])
    assert "post-test" in project.run().expect(1).suite("s")["reason"]


def test_ctest_goes_on_after_a_known_failure_that_stopped_it(local_project):
    tests = "add_test(a false)\nadd_test(b true)"
    project = ctest(local_project, tests, "--stop-on-failure", [{"test": "a*"}])
    assert project.run().expect(0).outcomes == {"a": "known", "b": "passed"}


def test_two_ctest_runs_in_a_wrapper_keep_their_tests_apart(local_project):
    local_project.write("a/CTestTestfile.cmake", "add_test(alpha true)")
    local_project.write("b/CTestTestfile.cmake", "add_test(beta false)")
    local_project.write("all.sh", 'ctest --test-dir a "$@"; ctest --test-dir b "$@"')
    project = ctest(local_project, "", run="sh all.sh")
    assert project.run().expect(1).outcomes == {"alpha": "passed", "beta": "failed"}


def test_a_known_check_does_not_excuse_the_script_around_its_program(local_project):
    tests = 'add_test(a sh -c "SCRIPT=t=fail scripted; echo the output differs; exit 3")'
    project = ctest(local_project, tests, "", [{"test": "a*", "message": "wrong answer"}])
    assert "the output differs" in project.run().expect(1).detail("a").failures


def test_ctests_own_timeout_holds(local_project):
    project = ctest(local_project, "add_test(slow sleep 5)", "--timeout 1")
    assert project.run().expect(1).outcomes == {"slow": "timeout"}


def test_a_split_keeps_ctests_dependencies_together(local_project):
    pair = """
        add_test(produce{n} sh -c "touch $RESULTS_DIR/{n}")
        add_test(consume{n} sh -c "cat $RESULTS_DIR/{n}")
        set_tests_properties(consume{n} PROPERTIES DEPENDS produce{n})
    """
    tests = "".join(pair.format(n=n) for n in range(6))
    assert len(ctest(local_project, tests, split=4).run().expect(0).outcomes) == 12


@pytest.mark.parametrize(("message", "code"), [("second line", 0), ("another", 1)])
def test_a_ctest_failure_is_matched_by_its_output(local_project, message, code):
    tests = 'add_test(a sh -c "echo an error; seq 200; echo second line; false")\nadd_test(b true)'
    project = ctest(local_project, tests, known_issues=[{"test": "a*", "message": message}])
    assert project.run().code == code


def test_each_gtest_check_behind_ctest_is_excused_alone(local_project):
    known = [{"test": "a*", "message": "wrong answer"}]
    project = ctest(local_project, "add_test(a env SCRIPT=t=fail_twice scripted)", "", known)
    assert project.run().expect(1).outcomes == {"a": "failed"}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_the_tests_that_have_finished(local_project, stop):
    tests = "add_test(a true)\nadd_test(b false)\nadd_test(c sleep 600)"
    process = ctest(local_project, tests).start_run()
    log = local_project.out / "cells/cuda12.4/suites/s/run.log"
    while process.poll() is None and not (log.exists() and "Start 3" in log.read_text()):
        time.sleep(0.1)
    process.send_signal(stop)
    result = local_project.finish(process).expect(128 + stop)
    assert result.outcomes == {"a": "passed", "b": "failed"}


def test_an_interrupt_keeps_the_junit_files_that_a_script_has_written(local_project):
    process = local_project.matrix({"s": sh("fail a; echo waiting now; sleep 600")}).start_run()
    log = local_project.out / "cells/cuda12.4/suites/s/run.log"
    while process.poll() is None and not (log.exists() and "\nwaiting now" in log.read_text()):
        time.sleep(0.1)
    process.terminate()
    assert local_project.finish(process).expect(143).outcomes == {"a": "failed"}


@pytest.mark.parametrize("arguments", ["-Q", "-j 3"])
def test_ctest_outcomes(local_project, arguments):
    actions = ["pass", "fail", "segfault", "exit", "hang", "flaky", "illegal"]
    tests = "".join(
        f"""
        add_test("{action} (1+1)" scripted)
        set_tests_properties("{action} (1+1)" PROPERTIES ENVIRONMENT SCRIPT=t={action})"""
        for action in actions
    )
    tests += """
        add_test("wait ... then" true "[ RUN      ] A.b")
        add_test(idle env SCRIPT=t=fail TROUBLE=skip_all scripted)
        add_test(fixture env SCRIPT=t=skip TROUBLE=fixture scripted)
        set_tests_properties(fixture PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
        add_test(missing not-built)
        add_test(off false)
        add_test(skips false)
        add_test(pattern true)
        add_test(unwanted false)
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
        set_tests_properties(pattern PROPERTIES PASS_REGULAR_EXPRESSION "never;ever")
        """
    project = ctest(local_project, tests, f"-E unwanted {arguments}", test_timeout="2s", retries=1)
    result = project.run().expect(1)
    assert {test.split()[0]: outcome for test, outcome in result.outcomes.items()} == {
        "pass": "passed",
        "fail": "failed",
        "segfault": "crashed",
        "exit": "crashed",
        "hang": "timeout",
        "flaky": "flaky",
        "illegal": "failed",
        "missing": "error",
        "then": "passed",
        "idle": "skipped",
        "fixture": "failed",
        "off": "skipped",
        "skips": "skipped",
        "pattern": "failed",
    }
    assert "SIGSEGV" in result.detail("segfault (1+1)").message
    assert result.suite("s")["reason"] == ""
