"""Many results to all outputs, against junit2html."""

import random
import sys
from pathlib import Path

from benchmarks.timing import PRODUCT, measure, median, report


def _write_cells(folder: Path, cells: int, tests: int) -> list[str]:
    """As pytest writes them: 1% fail with a traceback, and 5% are skipped."""
    folder.mkdir()
    chance = random.Random(1)
    traceback = "tests/test_ops.py:12: in test_op\n    assert close(actual, expected)\n" * 14
    for cell in range(cells):
        with (folder / f"cell{cell}.xml").open("w") as file:
            file.write('<testsuites><testsuite name="pytest">')
            for test in range(tests):
                draw = chance.random()
                failure = (
                    f'<failure message="assert {chance.random()} &lt; 1e-6">{traceback}</failure>'
                )
                body = (
                    failure
                    if draw < 0.01
                    else '<skipped message="no device"/>'
                    if draw < 0.06
                    else ""
                )
                names = f'classname="tests.test_m{test // 100}" name="test_op[{test}]"'
                file.write(f'<testcase {names} time="{chance.random():.3f}">{body}</testcase>')
            file.write("</testsuite></testsuites>")
    return [f"cell{cell}.xml" for cell in range(cells)]


def run(work: Path, repeats: int) -> None:
    for cells, tests in ((20, 20_000), (20, 200_000), (500, 800)):
        folder = work / f"merge{cells}x{tests}"
        names = _write_cells(folder, cells, tests)
        command = [*PRODUCT, "merge", *names, "--out", "out"]
        ours = measure(command, folder, expect=1)
        label = f"merge {cells} x {tests:,} ({ours.megabytes:.0f} MB)"
        if (cells, tests) == (20, 20_000):
            peer = measure(
                [sys.executable, "-m", "junit2htmlreport", "--report-matrix", "peer.html", *names],
                folder,
            )
            seconds = median(lambda: measure(command, folder, expect=1).seconds, repeats)  # noqa: B023
            report(label, seconds, {f"junit2html ({peer.megabytes:.0f} MB)": peer.seconds})
        else:
            report(label, ours.seconds, {})
