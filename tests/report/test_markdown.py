import html
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orchestrator.analysis.conclude import conclude
from orchestrator.cuda.error_codes import known_errors
from orchestrator.model.outcomes import Status
from orchestrator.model.results import KnownIssue, SuiteResult
from orchestrator.report.digest import Digest
from orchestrator.report.markdown import render_markdown
from orchestrator.report.markup import advice, code, fenced, link, prose, row, table_head
from orchestrator.support.text import one_line
from tests.report.samples import HOSTILE, NO_GPU, case, column, hostile, typical

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
PIECES = [*"`|<>&\\*_[]()~$@#!:-+=. \na1", "&amp;", "```", "<b>", "http://a.b", "</code>", "</pre>"]
markup = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


def text_of(fragment):
    return html.unescape(re.sub("</?code>", "", fragment))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(markup)
@example(HOSTILE)
def test_text_stays_text(text):
    for escape in (code, prose, advice):
        table = render(f"{table_head(['a', 'b'])}\n{row([escape(text), 'end'])}")
        assert list(map(text_of, re.findall("<td>(.*)</td>", table))) == [one_line(text), "end"]
        item = re.fullmatch("<ul>\n<li>(.*)</li>\n</ul>\n", render(f"- {escape(text)}"))
        assert text_of(item[1]) == one_line(text)
    assert re.findall(r"</?(\w+)", render(fenced(text, "sh") + "\n\nend").replace("code", "pre"))[
        -3:
    ] == [
        "pre",
        "p",
        "p",
    ]


@pytest.mark.parametrize("word", ["@someone", "#12", "https://a.b", "www.a.b", ":smile:", "$x$"])
def test_what_github_would_act_on_is_code(word):
    assert prose(f"see {word} here") == f"see `{word}` here"


def test_only_web_addresses_are_links():
    assert link("x", "https://a.b/(c) d") == "[x](https://a.b/%28c%29%20d)"
    assert "<a" not in render(link("x", "javascript:alert(1)"))


def test_a_hostile_run_makes_no_elements_of_its_own():
    tags = set(re.findall(r"<([\w!-]+)", render(render_markdown(Digest(hostile())))))
    allowed = (
        "h2 h3 p blockquote table thead tbody tr th td ul li strong code pre br details summary"
    )
    assert tags <= set(allowed.split())


def test_the_table_comes_first_then_findings_then_differing_rows():
    text = render_markdown(Digest(typical()))
    table = text.index(
        "| ubuntu24.04 | 🟣 known failures | ✅ passed | ❌ failed | ✅ passed | ❌ failed<br>"
    )
    assert (
        table
        < text.index("### Findings")
        < text.index("```yaml")
        < text.index("| `kernels::Module.load_ptx` | ✅")
    )
    assert text.index("| `kernels::Module.load_ptx` |") < text.index(
        "| `kernels::Reduce.sum_f32` |"
    )


def test_a_matrix_of_toolkits_alone_shows_its_suites():
    text = render_markdown(
        Digest(conclude([column(v, [case("A.a")], NO_GPU) for v in ("12.4", "13.0")]))
    )
    assert (
        "| **result** | ⚠️ partial | ⚠️ partial |\n| suite `unit` | ✅ passed | ✅ passed |\n" in text
    )
    assert "| suite `kernels` | ⚪ not run | ⚪ not run |" in text


def test_the_worst_case_stays_under_a_mebibyte():
    noise = "<漢|" * 150

    def cases(cell):
        return [
            case(f"A.{noise}{n}", "failed", f"{chr(0x4E00 + n)}{noise}")
            for n in range(cell % 2, 120)
        ]

    issues = [KnownIssue(reason=noise, test=f"{n}{noise}") for n in range(100)]
    baseline = conclude([column(f"12.{n}", [case("A.gone")]) for n in range(60)])
    text = render_markdown(
        Digest(conclude([column(f"12.{n}", cases(n)) for n in range(60)], issues, baseline))
    )
    assert len(text.encode()) < 1024 * 1024
    assert {"finding", "change", "known issue", "test"} <= set(
        re.findall(r"Left out: \d+ more ([a-z ]+)s\.", text)
    )


def test_the_products_advice_has_code_and_users_text_has_none():
    assert all("`" not in render(advice(error.explanation)) for error in known_errors())
    wrong = SuiteResult(
        name="extra", status=Status.ERROR, reason="it said `hello`; set `cuda_libraries: bundled`"
    )
    run = conclude([column("12.4", [case("A.a", "failed", "`arch`: CUDA error 700")], wrong)])
    page = render(render_markdown(Digest(run)))
    assert "<code>sanitizer: memcheck</code>" in page
    assert page.count("it said `hello`; set <code>cuda_libraries: bundled</code>") == 2
    assert "</strong> `arch`: CUDA error 700" in page
