"""Runs the commands that work on stored results."""

from pathlib import Path

from orchestrator.analysis.conclude import conclude
from orchestrator.cli import main
from orchestrator.results.folder import open_folder
from orchestrator.results.store import write_results


def command(monkeypatch, *arguments):
    monkeypatch.delenv("GITHUB_ACTIONS", raising=False)
    monkeypatch.setattr("sys.argv", ["orchestrate", *map(str, arguments)])
    return main.exit_code()


def stored(name, *columns, **options):
    with open_folder(Path(name), []) as folder:
        write_results(conclude(columns, **options), folder.file("results.json"))
    return Path(name)
