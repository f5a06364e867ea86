"""Says under `-v` why a recipe is built, by comparing its inputs with those of its last build."""

import json
import logging
from pathlib import Path

from orchestrator.build.outcome import Base
from orchestrator.build.recipe import Recipe
from orchestrator.build.sources import digest_of
from orchestrator.support import files

logger = logging.getLogger(__name__)


def log_rebuild(recipe: Recipe, base: Base) -> None:
    """Logs the reason for a build, and records its inputs for the next one."""
    inputs = {name: digest_of(value) for name, value in recipe.inputs(base).items()}
    try:
        name = digest_of(recipe.project, recipe.cell.id, recipe.name)
        record = files.cache_dir("digests") / f"{name}.json"
        reason = _reason(inputs, _read(record))
        files.write_text(record, json.dumps(inputs))
    except OSError as error:
        reason = f"its last build cannot be compared ({error})"
    logger.info("building %s for %s: %s", recipe.title, recipe.cell.id, reason)


def _read(record: Path) -> dict[str, str]:
    try:
        content = json.loads(record.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _reason(inputs: dict[str, str], last_inputs: dict[str, str]) -> str:
    if not last_inputs:
        return "this is its first build"
    changed = [name for name in inputs | last_inputs if inputs.get(name) != last_inputs.get(name)]
    if changed:
        return f"{' and '.join(changed)} changed"
    return "its last build failed, is gone, or stands on an earlier `setup`"
