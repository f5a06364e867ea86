"""Real GoogleTest, pytest and CTest in real containers. A global flag stands in for a poisoned CUDA context."""

import pytest

from tests.rig import images
from tests.rig.project import Project, sh

ILLEGAL = "an illegal memory access was encountered"
# One program for every case: SCRIPT lists its tests as NAME=ACTION.
GTEST = r"""
#include <gtest/gtest.h>
#include <csignal>
#include <cstdio>
#include <sstream>
#include <unistd.h>
static const char* poison = nullptr;
static bool corrupt = false;
static bool first_time(const std::string& name) { return mkdir(("/tmp/" + name).c_str(), 0700) == 0; }
static bool dies(const char* when) { return getenv("DIE") && std::string(getenv("DIE")) == when; }
struct Global : testing::Environment {
  void SetUp() override { if (dies("skip_all")) GTEST_SKIP() << "no device"; }
  void TearDown() override { if (dies("environment")) FAIL() << "leak"; }
};
struct Scripted : testing::Test {
  static void TearDownTestSuite() { if (dies("fixture")) FAIL() << "leak"; }
  std::string action;
  explicit Scripted(std::string action) : action(action) {}
  void TestBody() override {
    if (action == "skip_if_poisoned" && poison) GTEST_SKIP() << "no device";
    if (action == "illegal") poison = "an illegal memory access was encountered";
    if (action == "leak") poison = "pool exhausted";
    if (poison) FAIL() << poison;
    if (action == "unsynchronised") poison = "an illegal memory access was encountered";
    if (action == "corrupt") corrupt = true;
    if (action == "abort_if_corrupt" && corrupt) abort();
    if (action == "fail") FAIL() << "wrong answer";
    if (action == "flaky" && first_time("flaky")) FAIL() << "unlucky";
    if (action == "skip") GTEST_SKIP() << "not here";
    if (action == "segfault") { puts("last words"); fflush(stdout); raise(SIGSEGV); }
    if (action == "exit") _exit(0);
    if (action == "hang") pause();
  }
};
int main(int argc, char** argv) {
  if (dies("before")) abort();
  testing::InitGoogleTest(&argc, argv);
  std::istringstream script(getenv("SCRIPT"));
  for (std::string word; script >> word;) {
    std::string name = word.substr(0, word.find('=')), action = word.substr(word.find('=') + 1);
    testing::RegisterTest("T", name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [=]() -> Scripted* { return new Scripted(action); });
  }
  auto& listeners = testing::UnitTest::GetInstance()->listeners();
  if (getenv("QUIET")) delete listeners.Release(listeners.default_result_printer());
  testing::AddGlobalTestEnvironment(new Global);
  int code = RUN_ALL_TESTS();
  if (dies("after")) abort();
  return dies("status") ? 9 : code;
}
"""
PYTEST = """
import ctypes, os, time, pytest
state = {}
script = dict(word.split("=") for word in os.environ["SCRIPT"].split())
@pytest.mark.parametrize("action", list(script.values()), ids=list(script))
def test(action):
    def first_time():
        return not os.path.exists("/tmp/flaky") and not os.mkdir("/tmp/flaky")
    if action == "skip_if_poisoned" and "poison" in state: pytest.skip("no device")
    if action == "illegal": state["poison"] = "an illegal " + "memory access was encountered"
    if action == "leak": state["poison"] = "pool exhausted"
    if "poison" in state: raise RuntimeError(state["poison"])
    if action == "unsynchronised": state["poison"] = "an illegal " + "memory access was encountered"
    if action == "corrupt": state["corrupt"] = True
    if action == "abort_if_corrupt" and "corrupt" in state: os.abort()
    assert action != "fail", "wrong answer"
    assert not (action == "flaky" and first_time()), "unlucky"
    if action == "skip": pytest.skip("not here")
    if action == "segfault": print("last words"); ctypes.string_at(0)
    if action == "exit": os._exit(0)
    if action == "quit": pytest.exit("enough", returncode=0)
    if action == "hang": time.sleep(600)
"""


@pytest.fixture(scope="module")
def scripted_image(any_docker):
    build = "RUN g++ -std=c++17 /scripted.cc -o /usr/bin/scripted -lgtest -pthread"
    files = {"/scripted.cc": GTEST}
    return images.derive(
        any_docker.api, "tests/scripted:1", build, parent=images.TOOLS, files=files
    )


@pytest.fixture
def scripted(tmp_path, any_docker, scripted_image):
    project = Project(
        tmp_path, {"DOCKER_HOST": any_docker.host}, {"image": scripted_image, "gpus": "none"}
    )
    project.write("test_it.py", PYTEST)

    def run(
        framework, script, arguments="", flags=(), env=None, known=(), program=None, **settings
    ):
        command = program or {"gtest": "scripted", "pytest": "pytest"}[framework]
        suite = {"run": f"{command} {arguments}", "framework": framework, "gpu": False, **settings}
        result = project.matrix(
            {"s": suite},
            env={"SCRIPT": script, **(env or {})},
            known_issues=[{"test": each} for each in known],
        ).run(*flags)
        result.by_name = {
            name.removeprefix("test[").rstrip("]"): outcome
            for name, outcome in result.outcomes.items()
        }
        result.launches = result.log("s").count("[orchestrate] $ ")
        return result

    return run


both = pytest.mark.parametrize("framework", ["gtest", "pytest"])


def name(framework, test):
    return test if framework == "gtest" else f"test[{test}]"


@pytest.mark.parametrize(
    ("framework", "arguments"), [("gtest", ""), ("pytest", ""), ("pytest", "-n 2")]
)
def test_each_fault_lands_on_its_own_test(scripted, framework, arguments):
    faults = {
        10: "illegal",
        20: "skip_if_poisoned",
        30: "segfault",
        50: "hang",
        60: "exit",
        70: "fail",
        80: "skip",
    }
    script = " ".join(f"t{number}={faults.get(number, 'pass')}" for number in range(100))
    result = scripted(framework, script, arguments, test_timeout="3s").expect(1)
    assert len(result.by_name) == 100
    assert {test: outcome for test, outcome in result.by_name.items() if outcome != "passed"} == {
        "t10": "failed",
        "t30": "crashed",
        "t50": "timeout",
        "t60": "crashed",
        "t70": "failed",
        "t80": "skipped",
    }
    crash = result.detail(name(framework, "t30"))
    assert "SIGSEGV" in crash.message and "last words" in crash.output
    assert ILLEGAL in result.detail(name(framework, "t10")).message
    assert result.suite("s")["reason"] == ""
    assert result.launches < 20


@both
def test_a_clean_suite_takes_one_process(scripted, framework):
    result = scripted(framework, "a=pass b=pass c=skip").expect(0)
    assert (result.by_name, result.launches) == ({"a": "passed", "b": "passed", "c": "skipped"}, 1)


@both
@pytest.mark.parametrize(
    "script",
    [
        "a=pass culprit=unsynchronised b=pass c=pass",
        "a=pass culprit=corrupt b=abort_if_corrupt c=pass",
    ],
)
def test_a_fault_that_no_test_reproduces_fails_the_suite(scripted, framework, script):
    result = scripted(framework, script).expect(1)
    assert set(result.by_name.values()) == {"passed"}
    assert "culprit" in result.suite("s")["reason"]


@both
def test_a_victim_passes_and_an_unlucky_test_is_flaky(scripted, framework):
    result = scripted(framework, "a=fail b=flaky c=pass d=leak e=pass f=pass").expect(1)
    assert result.by_name == {
        "a": "failed",
        "b": "flaky",
        "c": "passed",
        "d": "failed",
        "e": "passed",
        "f": "passed",
    }


@both
def test_retries(scripted, framework):
    assert scripted(framework, "a=flaky b=pass").expect(1).by_name["a"] == "failed"
    assert scripted(framework, "a=flaky b=pass", retries=2).expect(1).by_name["a"] == "flaky"
    assert (
        scripted(framework, "a=flaky b=pass", retries=2, allow_flaky=True).expect(0).by_name["a"]
        == "flaky"
    )


@pytest.mark.parametrize(("action", "most"), [("fail", 6), ("illegal", 30)])
def test_thousands_of_true_failures_cost_few_restarts(scripted, action, most):
    result = scripted("gtest", " ".join(f"t{number}={action}" for number in range(2000))).expect(1)
    assert list(result.by_name.values()) == ["failed"] * 2000
    assert result.launches <= most


@pytest.mark.parametrize(
    ("when", "words"),
    [("before", "before its first test"), ("after", "after its last test"), ("status", "status 9")],
)
def test_trouble_outside_the_tests(scripted, when, words):
    result = scripted("gtest", "a=pass", env={"DIE": when}).expect(1)
    assert words in result.suite("s")["reason"]


@pytest.mark.parametrize(
    ("framework", "arguments"),
    [("gtest", "--gtest_filter=-T.b --gtest_brief=1"), ("pytest", "-k 'not zb'")],
)
def test_the_users_filter_holds_after_a_restart(scripted, framework, arguments):
    left_out = "b" if framework == "gtest" else "zb"
    result = scripted(framework, f"a=segfault {left_out}=fail c=pass", arguments).expect(1)
    assert result.by_name == {"a": "crashed", "c": "passed"}


@both
def test_a_suite_timeout_keeps_results_and_loses_the_rest(scripted, framework):
    result = scripted(framework, "a=pass b=hang c=pass", timeout="8s").expect(1)
    assert result.by_name == {"a": "passed", "b": "timeout", "c": "lost"}
    assert "timed out" in result.suite("s")["reason"]


@both
def test_one_test_can_be_chosen(scripted, framework):
    result = scripted(
        framework, "a=fail b=pass", flags=["--test", "*" + name(framework, "b")]
    ).expect(0)
    assert result.by_name == {"b": "passed"}
    assert scripted(framework, "a=pass", flags=["--test", "nothing"]).code == 3


def test_repeats_cannot_hide_a_failure(scripted):
    assert scripted("gtest", "a=flaky DISABLED_b=fail", "--gtest_repeat=2").expect(1).by_name == {
        "a": "flaky",
        "DISABLED_b": "skipped",
    }


@pytest.mark.parametrize(
    ("script", "arguments", "die", "code"),
    [
        ("a=fail b=pass", "", "", 0),
        ("a=illegal b=pass", "", "", 0),
        ("a=fail b=pass", "", "fixture", 1),
        ("a=fail b=pass", "", "environment", 1),
        ("a=illegal b=pass", "", "after", 1),
        ("b=pass a=illegal", "", "after", 1),
        ("a=fail b=fail", "--gtest_fail_fast", "", 3),
    ],
)
def test_a_known_failure_hides_nothing_else(scripted, script, arguments, die, code):
    assert (
        scripted("gtest", script, arguments, env={"DIE": die}, known=["T.a"])
        .expect(code)
        .by_name["a"]
        == "known"
    )


def test_a_known_failure_does_not_hide_the_commands_after_it(project):
    scripts = {
        "known": "passed",
        "cd . && known # why; not\n# the end": "passed",
        "cat <<END >/dev/null\ntext\nEND\ntrue |\n  known \\\n  'a; b'": "passed",
        "for each in 1 2; do known || true; done": "passed",
        "known\nfail b": "error",
        "known && fail b": "error",
        "for each in known 'fail b'; do\n$each\ndone": "error",
        "known\nsh <<END\nexit 1\nEND": "error",
        "fail a; ./missing": "failed",
    }
    suites = {
        f"s{number}": sh("known() { fail a; false; }\n" + script)
        for number, script in enumerate(scripts)
    }
    result = project.matrix(suites, known_issues=[{"test": "T.a"}]).run()
    assert (
        dict(zip(scripts, (each["status"] for each in result.cells[0]["suites"]), strict=True))
        == scripts
    )


def test_a_wrapper_that_stops_at_its_first_failing_program(scripted):
    wrapper = """-c 'set -e; SCRIPT=a=fail scripted "$@"; SCRIPT=b=fail scripted "$@"' wrapper"""
    result = scripted("gtest", "", wrapper, known=["T.a"], program="sh").expect(1)
    assert result.by_name == {"a": "known", "b": "failed"}


def test_tests_that_a_global_environment_kept_from_running_have_not_passed(scripted):
    assert scripted("gtest", "a=fail", env={"DIE": "skip_all"}).expect(3).by_name == {
        "a": "skipped"
    }
    assert scripted("pytest", "a=fail", "--setup-only").expect(3).by_name == {"a": "skipped"}


def test_a_program_without_the_default_printer(scripted):
    result = scripted("gtest", "a=pass b=segfault c=fail d=pass e=exit", env={"QUIET": "1"}).expect(
        1
    )
    assert result.by_name == {
        "a": "passed",
        "b": "crashed",
        "c": "failed",
        "d": "passed",
        "e": "crashed",
    }


def test_the_users_shard_holds_after_a_restart(scripted):
    shard = {"GTEST_TOTAL_SHARDS": "2", "GTEST_SHARD_INDEX": "0"}
    result = scripted("gtest", "a=segfault b=fail c=pass d=fail e=pass", env=shard).expect(1)
    assert result.by_name == {"a": "crashed", "c": "passed", "e": "passed"}


def test_pytest_stopping_early(scripted):
    assert scripted("pytest", "a=pass b=quit c=pass").expect(1).by_name == {
        "a": "passed",
        "b": "crashed",
        "c": "passed",
    }
    assert scripted("pytest", "a=fail b=pass", "-x").expect(1).by_name == {
        "a": "failed",
        "b": "lost",
    }


def test_pytest_rows_are_those_of_its_own_junit_file(tools_project):
    tools_project.write("lib/helper.py", "")
    tools_project.write("tests/test_broken.py", "import missing")
    tools_project.write(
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
    plain = 'PYTHONPATH=lib pytest --continue-on-collection-errors --junitxml="$RESULTS_DIR/r.xml"'
    tools_project.matrix(
        {
            "a": {"run": "PYTHONPATH=lib pytest", "framework": "pytest", "gpu": False},
            "b": {"run": plain, "gpu": False},
        }
    )
    table = tools_project.run().expect(1).table
    ours, theirs = (
        {test[3:]: outcomes for test, outcomes in table.items() if test[0] == suite}
        for suite in "ab"
    )
    assert ours == theirs
    assert sorted(each for (each,) in ours.values()) == [
        "error",
        "error",
        "failed",
        "passed",
        "passed",
        "passed",
        "skipped",
    ]


def test_ctest_stopping_early_loses_the_rest(tools_project):
    tools_project.write("CTestTestfile.cmake", "add_test(a false)\nadd_test(b false)")
    tools_project.matrix(
        {"s": {"run": "ctest --stop-on-failure", "framework": "ctest", "gpu": False}}
    )
    assert tools_project.run().expect(1).outcomes == {"a": "failed", "b": "lost"}


@pytest.mark.parametrize("arguments", ["-Q", "-j 3"])
def test_ctest(tools_project, scripted_image, arguments):
    tools_project.write(
        "CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.20)
        project(scripted NONE)
        enable_testing()
        foreach(action pass fail segfault exit hang flaky illegal)
          add_test(NAME "${action} (1+1)" COMMAND scripted)
          set_tests_properties("${action} (1+1)" PROPERTIES ENVIRONMENT SCRIPT=t=${action})
        endforeach()
        add_test(NAME "wait ... then" COMMAND true "[ RUN      ] A.b")
        add_test(NAME idle COMMAND env SCRIPT=t=fail DIE=skip_all scripted)
        add_test(NAME fixture COMMAND env SCRIPT=t=skip DIE=fixture scripted)
        set_tests_properties(fixture PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
        add_test(NAME missing COMMAND not-built)
        add_test(NAME off COMMAND false)
        add_test(NAME skips COMMAND false)
        add_test(NAME pattern COMMAND true)
        add_test(NAME unwanted COMMAND false)
        set_tests_properties(off PROPERTIES DISABLED ON)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 1)
        set_tests_properties(pattern PROPERTIES PASS_REGULAR_EXPRESSION "never;ever")
        """,
    )
    suite = {
        "build": "cmake -B build",
        "workdir": "build",
        "run": f"ctest -E unwanted {arguments}",
        "framework": "ctest",
    }
    tools_project.matrix(
        {"s": {**suite, "gpu": False, "test_timeout": "1s", "retries": 1}}, image=scripted_image
    )
    result = tools_project.run().expect(1)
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
