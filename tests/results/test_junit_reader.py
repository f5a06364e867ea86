import json
from collections import Counter
from pathlib import Path

import pytest

from orchestrator.results import xml_stream
from orchestrator.results.junit_reader import read_junit
from orchestrator.support import limits

CORPUS = Path(__file__).parents[3] / "shared" / "junit"
PASS = '<testcase classname="C" name="a"/>'
FAIL = '<testcase classname="C" name="b"><failure message="boom">trace</failure></testcase>'


@pytest.fixture
def read(tmp_path):
    def read(*contents):
        paths = [tmp_path / f"r{number}.xml" for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_junit(paths)

    return read


def outcomes(report):
    return [(case.name, case.outcome) for case in report.cases]


@pytest.mark.parametrize("file", sorted(CORPUS.glob("*.xml")), ids=lambda file: file.stem)
def test_real_producers(file):
    """Skipped unless the corpus of real producers' files is beside the checkout."""
    expected = json.loads((CORPUS / "expected.json").read_text())[file.name]
    expected.pop("note", None)
    report = read_junit([file])
    counts = Counter(case.outcome.replace("flaky", "passed") for case in report.cases)
    assert counts == Counter(expected)
    assert bool(report.problems) == ("interrupted" in file.name)


@pytest.mark.parametrize(
    ("attributes", "children", "outcome"),
    [
        ('status="run" result="completed"', "<system-out>error</system-out>", "passed"),
        ('status="notrun" result="suppressed"', "", "skipped"),
        ('status="run" result="skipped"', "", "skipped"),
        ('status="disabled"', "<properties/>", "skipped"),
        ('status="fail"', "", "failed"),
        ('status="run" result="timeout"', "", "error"),
        ("", "<skip/>", "skipped"),
        ("", "<failure/><skipped/>", "failed"),
        ("", "<skipped/><error/>", "error"),
        ("", "<error/><failure/>", "failed"),
        ("", '<skipped message="TEST_CASE tagged with !mayfail"/><failure/>', "skipped"),
        ('status="notrun"', '<skipped message="SKIP_RETURN_CODE=77"/>', "skipped"),
        ('status="notrun"', '<skipped message="SKIP_REGULAR_EXPRESSION_MATCHED"/>', "skipped"),
        ('status="notrun"', '<skipped message="Unable to find executable"/>', "error"),
        ('status="notrun"', '<skipped message="Required Files Missing"/>', "error"),
        ('status="notrun"', '<skipped message="Fixture dependency failed"/>', "error"),
        ('tests="1" skipped="1"', "", "skipped"),
        ('tests="5" skipped="1"', "", "passed"),
        ('tests="2" failures="1" errors="0"', "<error/>", "failed"),
        ('tests="2" failures="0" errors="1"', "<error/>", "error"),
        ("", "<flakyFailure/>", "flaky"),
        ("", "<flakyError/>", "flaky"),
        ("", "<rerunFailure/><failure/>", "failed"),
    ],
)
def test_dialects(read, attributes, children, outcome):
    report = read(
        f'<testsuite><testcase classname="t" name="t" {attributes}>{children}</testcase>'
        "</testsuite>"
    )
    assert (outcomes(report), report.problems) == ([("t", outcome)], [])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1,25", 1.25),
        ("2,503.1", 2503.1),
        ("2.503,1", 2503.1),
        ("8e-05", 8e-05),
        ("0.", 0),
        ("nan", 0),
        ("", 0),
    ],
)
def test_times(read, text, seconds):
    assert (
        read(f'<testsuite><testcase name="t" time="{text}"/></testsuite>').cases[0].seconds
        == seconds
    )


def test_cases_count_once_at_any_depth_and_in_any_namespace(read):
    inner = '<testsuite><testsuite><testcase name="deep"/></testsuite></testsuite>'
    report = read(f'<testsuites xmlns="urn:x">{FAIL}{inner}{PASS}</testsuites>')
    assert outcomes(report) == [("b", "failed"), ("deep", "passed"), ("a", "passed")]


@pytest.mark.parametrize(
    "fault", ["<error>x</error>", '<testcase name="" classname=""><error>x</error></testcase>']
)
def test_a_fault_outside_any_test_takes_its_suites_name(read, fault):
    [case] = read(f'<testsuite name="Gemm">{fault}</testsuite>').cases
    assert (case.classname, case.outcome, case.detail.message) == ("Gemm", "error", "x")


def test_a_failure_keeps_its_place_and_all_its_output(read):
    children = (
        '<failure message="k.cu:7&#10;bad">one</failure><failure>two</failure>'
        "<system-err>said</system-err>"
    )
    detail = (
        read(f'<testsuite><testcase name="t">{children}</testcase></testsuite>').cases[0].detail
    )
    assert (detail.file, detail.line, detail.message, detail.output) == (
        "k.cu",
        7,
        "k.cu:7\nbad",
        "one\n\ntwo\n\nsaid",
    )


@pytest.mark.parametrize(
    ("children", "message"),
    [
        ('<failure message="Failed"/><system-out>error 700</system-out>', "error 700"),
        (
            '<failure message="died at a.rs:5">died at a.rs:5:\nbad PTX\nnote: x</failure>',
            "died at a.rs:5\nbad PTX",
        ),
    ],
)
def test_a_message_that_gives_no_cause_is_completed(read, children, message):
    assert (
        read(f'<testsuite><testcase name="t">{children}</testcase></testsuite>')
        .cases[0]
        .detail.message
        == message
    )


def test_pytest_reruns_are_attempts(read):
    empty = '<testcase classname="C" name="b"/>'
    report = read(f'<testsuite name="pytest">{PASS}{PASS}{empty}{FAIL}</testsuite>')
    assert outcomes(report) == [("a", "flaky"), ("b", "failed")]
    assert [attempt.outcome for attempt in report.cases[0].detail.attempts] == ["failed", "passed"]


def test_a_teardown_error_does_not_replace_the_failure(read):
    teardown = (
        '<testcase classname="C" name="b"><error message="failed on teardown with 700"/></testcase>'
    )
    [case] = read(f'<testsuite name="pytest">{FAIL}{teardown}</testsuite>').cases
    assert (case.outcome, case.detail.message) == ("failed", "boom")
    assert "teardown with 700" in case.detail.output


def test_retestitems_attempts_share_an_id(read):
    def item(identity, failures):
        tag = f'<properties><property name="dd_tags[test.id]" value="{identity}"/></properties>'
        return f'<testcase name="t" tests="1" failures="{failures}">{tag}</testcase>'

    report = read(f"<testsuite>{item(1, 1)}{item(1, 0)}{item(2, 0)}</testsuite>")
    assert outcomes(report) == [("t", "flaky"), ("t #2", "passed")]


def test_other_repeated_names_are_different_tests(read):
    taken = '<testcase classname="C" name="b #2"/>'
    report = read(f'<testsuite>{FAIL}<testcase classname="C" name="b"/>{taken}</testsuite>')
    assert outcomes(report) == [("b", "failed"), ("b #3", "passed"), ("b #2", "passed")]


def test_repeats_across_files_are_not_attempts_and_ignore_the_order_given(read, tmp_path):
    second = '<testsuite name="pytest"><testcase classname="C" name="b"/></testsuite>'
    report = read(f'<testsuite name="pytest">{FAIL}</testsuite>', second)
    assert outcomes(report) == [("b", "failed"), ("b #2", "passed")]
    assert read_junit([tmp_path / "r1.xml", tmp_path / "r0.xml"]) == report


def test_suite_names_tell_repeats_apart(read):
    report = read(
        f'<testsuites><testsuite name="x">{PASS}</testsuite>'
        f'<testsuite name="y">{PASS}</testsuite></testsuites>'
    )
    assert [case.name for case in report.cases] == ["a [x]", "a [y]"]


@pytest.mark.parametrize(
    ("content", "problem", "kept"),
    [
        ("", "is empty", 0),
        (" \n", "is empty", 0),
        ("Segmentation fault", "is not valid XML", 0),
        ("<html><body/></html>", "is not a JUnit file: its root element is <html>", 0),
        (f"<testsuite>{PASS}{FAIL}", "is cut off", 2),
        (f'<testsuite>{PASS}<testcase name="x"><system-out>and', "is cut off", 1),
        (f'<testsuite>{PASS}<testcase name="x"><failure>and', "is cut off", 2),
        (f"<testsuite>{PASS}</testsuite><testsuite>{FAIL}</testsuite>", "is not valid XML", 1),
        (f'<testsuite>{PASS}<testcase time="0"/></testsuite>', "is from an interrupted run", 1),
        (f'<testsuite failures="2">{PASS}</testsuite>', "counts 2 failures", 1),
        (
            f'<!DOCTYPE a [<!ENTITY a "aa">]><testsuite>{PASS}&a;</testsuite>',
            "declares XML entities",
            0,
        ),
        pytest.param("<testsuite>" * 5000 + "</testsuite>" * 5000, "nests suites", 0, id="deep"),
    ],
)
def test_a_bad_file_is_named_and_what_was_readable_is_kept(read, content, problem, kept):
    report = read(content)
    assert len(report.cases) == kept
    assert [said.startswith(f"r0.xml {problem}") for said in report.problems] == [True]


def test_missing_and_oversized_files(read, tmp_path, monkeypatch):
    assert "gone.xml cannot be read" in read_junit([tmp_path / "gone.xml"]).problems[0]
    monkeypatch.setattr(limits, "JUNIT_BYTES", 10)
    assert "over the limit" in read(f"<testsuite>{PASS}</testsuite>").problems[0]


def test_no_cut_of_a_failing_file_reads_as_sound(read):
    whole = f"<testsuites><testsuite>{PASS}{FAIL}</testsuite></testsuites>"
    for length in range(len(whole)):
        report = read(whole[:length])
        assert report.problems
        assert ("b", "passed") not in outcomes(report)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_whatever_the_declaration_says(read, encoding):
    text = (
        '\r\n<?xml version="1.0" encoding="utf-8"?>\r\n<testsuite><testcase name="µЛ"/></testsuite>'
    )
    assert outcomes(read(text.encode(encoding))) == [("µЛ", "passed")]


@pytest.mark.parametrize("escape", [b"\x1b", b"&#27;", b"&#x1B;", b"#x1B"])
def test_colour_codes_and_stray_bytes_lose_nothing(read, escape):
    failure = b"<failure>" + escape + b"[31mred" + escape + b"[0m\x00&#8;\xff</failure>"
    report = read(
        b'<testsuite><testcase name="t"><system-out>\x1b[</system-out>'
        + failure
        + b"</testcase></testsuite>"
    )
    assert (report.problems, report.cases[0].detail.message) == ([], r"red\xff")


def test_huge_output_keeps_both_ends(read):
    text = f"first{'x' * 12_000_000}last"
    report = read(
        f'<testsuite><testcase name="t"><failure message="{text}">{text}</failure></testcase>'
        f"{PASS}</testsuite>"
    )
    assert outcomes(report) == [("t", "failed"), ("a", "passed")]
    output = report.cases[0].detail.output
    assert (output[:5], output[-4:]) == ("first", "last")
    assert len(output) < limits.OUTPUT_CHARS + 100


@pytest.mark.parametrize("size", [*range(64, 100), 1000])
def test_where_a_piece_ends_makes_no_difference(read, monkeypatch, size):
    coloured = f'<testcase name="c"><failure>{"&#x1B;[1m a &amp; b " * 20}</failure></testcase>'
    content = (
        f'<testsuites><testsuite name="x">{PASS}{FAIL}{coloured}</testsuite>{FAIL}</testsuites>'
    )
    whole = read(content)
    monkeypatch.setattr(xml_stream, "_PIECE_CHARS", size)
    assert read(content) == whole
    assert len(whole.cases) == 4


def test_a_test_with_an_empty_name_is_a_test(read):
    report = read(f'<testsuite name="a.test.js"><testcase classname="" name=""/>{PASS}</testsuite>')
    assert (outcomes(report), report.problems) == ([("", "passed"), ("a", "passed")], [])
    assert report.cases[0].classname == "a.test.js"


def test_a_skip_after_a_failed_attempt_is_a_failure(tmp_path):
    case = '<testcase name="a"><rerunFailure message="wrong"/><skipped/></testcase>'
    (tmp_path / "r.xml").write_text(f"<testsuite>{case}</testsuite>")
    (read,) = read_junit([tmp_path / "r.xml"]).cases
    assert (read.outcome, read.detail.message) == ("failed", "wrong")
