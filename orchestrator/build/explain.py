"""Says what an image lacks, in the build log, and why it is built again, with `-v`."""

import logging
from collections.abc import Mapping
from typing import Any

from orchestrator.build.outcome import Base
from orchestrator.build.recipe import Recipe
from orchestrator.build.sources import digest_of
from orchestrator.support import files
from orchestrator.support.log import Log
from orchestrator.support.text import printable

logger = logging.getLogger(__name__)

_MOST_FILES_COMPARED = 2000  # more would slow the edit loop, for the sake of a message
_NAMES_SHOWN = 5


def explain_build(recipe: Recipe, base: Base, log: Log) -> None:
    """Call this for each build of a cell, whether or not its image is there already."""
    _list_left_out(recipe, log)
    _log_changes(recipe, base)


def _list_left_out(recipe: Recipe, log: Log) -> None:
    lines = []
    for name, reason in recipe.sources.left_out.items():
        lines.append(f"  {printable(name)}: {reason}")
    if lines:
        log.note("\n".join([f"left out of the image of {recipe.title}:", *lines]))


def _log_changes(recipe: Recipe, base: Base) -> None:
    """Compares the inputs of a build with those that it had in the last run."""
    cell = recipe.cell
    name = digest_of(recipe.project, cell.id, recipe.name, recipe.arch, cell.settings.engine)
    path = files.cache_dir("digests") / f"{name}.json"
    before = files.read_record(path)
    inputs = {label: digest_of(value) for label, value in recipe.inputs(base).items()}
    if before.get("inputs") == inputs:
        logger.info("%s: %s: nothing changed since the last run", cell.id, recipe.title)
        return
    now: dict[str, Any] = {"inputs": inputs, "files": {}}
    if len(recipe.sources.contents) <= _MOST_FILES_COMPARED:
        now["files"] = recipe.sources.contents
    logger.info("%s: %s: %s", cell.id, recipe.title, _describe_changes(before, now))
    files.write_record(path, now)


def _describe_changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    if not before:
        return "no earlier build is known"
    changed = ", ".join(_differences(before["inputs"], now["inputs"]))
    description = f"changed since the last run: {changed}"
    names = _differences(before["files"], now["files"])
    if not (names and before["files"] and now["files"]):
        return description
    shown = printable(", ".join(names[:_NAMES_SHOWN]))
    if len(names) > _NAMES_SHOWN:
        shown += f" and {len(names) - _NAMES_SHOWN} more"
    return f"{description} ({shown})"


def _differences(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return sorted(name for name in {*before, *now} if before.get(name) != now.get(name))
