"""The other commands, small and large."""

import json
import secrets
from functools import partial
from pathlib import Path

from benchmarks.timing import PRODUCT, measure, median, report

JUNIT = """echo '<testsuite><testcase name="a"/></testsuite>' >"$RESULTS_DIR/r.xml" """


def _seconds(folder: Path, *arguments: str, expect: int = 0) -> float:
    return measure([*PRODUCT, *arguments], folder, expect).seconds


def startup(work: Path, repeats: int) -> None:
    axes = {"cuda": ">=11.0,<13.2", "a": list(range(5)), "b": list(range(5))}
    (work / "matrix.yaml").write_text(
        json.dumps({"matrix": axes, "suites": {"s": {"run": "true"}}})
    )
    for label, arguments in {
        "--help": ["--help"],
        "plan of 500 cells, --driver": ["plan", "--driver", "535.104.05"],
        "plan of 500 cells, asking the engine": ["plan"],
        "schema": ["schema"],
        "clean --dry-run": ["clean", "--dry-run"],
    }.items():
        report(label, median(partial(_seconds, work, *arguments), repeats), {})


def trees(work: Path, image: str, cuda: str, repeats: int) -> None:
    for engine in ("docker", "local"):
        for count in (10, 20_000):
            folder = work / f"{engine}{count}"
            for number in range(count):
                path = folder / "src" / f"d{number // 100}" / f"f{number}.h"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(secrets.token_hex(1000))
            suite = {"path": "src", "build": "true", "run": JUNIT, "gpu": False}
            matrix = {
                "matrix": {"cuda": [cuda]},
                "image": image,
                "engine": engine,
                "gpus": "none",
                "suites": {"s": suite},
            }
            (folder / "matrix.yaml").write_text(json.dumps(matrix))
            label = f"{engine}, {count:,} source files:"
            report(f"{label} first run", _seconds(folder, "run"), {})
            for name, arguments in {
                "unchanged run": ["run"],
                "run --resume": ["run", "--resume"],
                "unchanged build": ["build"],
                "shell -c true": ["shell", "-c", "true"],
                "diff": ["diff", "orchestrate-results/latest", "orchestrate-results/latest"],
            }.items():
                report(
                    f"{label} {name}", median(partial(_seconds, folder, *arguments), repeats), {}
                )
            (folder / "src/d0/f0.h").write_text("edited")
            report(f"{label} run after an edit", _seconds(folder, "run"), {})
