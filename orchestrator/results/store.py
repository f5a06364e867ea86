"""Reads and writes results.json, and the checkpoints of finished cells that `--resume` uses."""

import json
import logging
from pathlib import Path

from orchestrator.model.results import Column, Run
from orchestrator.results import json_format
from orchestrator.results.folder import CELLS, RESULTS, RunFolder
from orchestrator.results.json_format import FORMAT, MALFORMED
from orchestrator.results.migrations import migrated_column, migrated_run
from orchestrator.support.errors import InputError
from orchestrator.support.files import replacing, write_text
from orchestrator.support.text import one_line

CHECKPOINT = "cell.json"

_logger = logging.getLogger(__name__)


def write_results(run: Run, path: Path) -> None:
    """Writes results.json, whole or not at all."""
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json_format.encode_run(run))


def load_run(path: Path) -> Run:
    """The run that this or any earlier release stored. `path` is its folder or results.json."""
    file = path / RESULTS if path.is_dir() else path
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] > FORMAT:
            raise InputError(
                f"{file} has format {stored['format']}, from a newer release; upgrade orchestrate"
            )
        return migrated_run(json_format.decode_run(stored))
    except FileNotFoundError:
        cause = "no such file or folder"
        if path.is_dir():
            cause = "it is not a run folder, or its run did not finish"
        raise InputError(f"cannot read a run from {path}: {cause}") from None
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from error
    except MALFORMED as error:
        cause = _what_is_malformed(error)
        raise InputError(f"{file} is not a results.json of orchestrate: {cause}") from error


def _what_is_malformed(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing or unknown"
    return one_line(str(error), 200)


def save_column(folder: RunFolder, column: Column, fingerprint: str) -> None:
    """Writes a finished cell's checkpoint. `fingerprint` stands for all that went into it."""
    stored = {"format": FORMAT, "fingerprint": fingerprint, "column": column}
    write_text(folder.file(CELLS, column.cell.id, CHECKPOINT), json_format.encode(stored))


def load_column(folder: RunFolder, cell_id: str, fingerprint: str) -> Column | None:
    """The cell as an earlier run finished it, if that run had the same fingerprint."""
    return read_checkpoint(folder.path / CELLS / cell_id / CHECKPOINT, fingerprint)


def read_checkpoint(file: Path, fingerprint: str | None = None) -> Column | None:
    """The column in a checkpoint. A damaged one is ignored, with a warning that names it."""
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] != FORMAT or fingerprint not in (None, stored["fingerprint"]):
            return None
        return migrated_column(json_format.decode_column(stored["column"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        _logger.warning("%s cannot be read, and is ignored: %s", file, error.strerror)
    except MALFORMED as error:
        _logger.warning("%s is damaged, and is ignored: %s", file, _what_is_malformed(error))
    return None
