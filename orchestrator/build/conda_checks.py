"""Notices files of conda packages that are gone or cut short, by their sizes."""

import json
import logging
import os
import secrets
import shutil
from pathlib import Path

from orchestrator.support import files

logger = logging.getLogger(__name__)

SIZES = ".sizes"


def record_sizes(prefix: Path) -> None:
    """Notes the size of every file in a prefix, except the bytecode that Python rewrites."""
    sizes = {}
    for parent, _, names in os.walk(prefix):
        folder = os.path.relpath(parent, prefix)
        for name in names:
            if not name.endswith(".pyc"):
                sizes[f"{folder}/{name}"] = os.lstat(f"{parent}/{name}").st_size
    files.write_record(prefix / SIZES, sizes)


def is_prefix_whole(prefix: Path) -> bool:
    """Whether an installed prefix still has the files that `record_sizes` saw."""
    if not (prefix / SIZES).exists():  # an earlier version installed it
        record_sizes(prefix)
        return True
    sizes = files.read_record(prefix / SIZES)
    damaged = _first_damaged(prefix, sizes) if sizes else SIZES
    if damaged:
        logger.warning("%s is damaged; installing its packages again", prefix / damaged)
    return not damaged


def drop_if_damaged(package: Path) -> None:
    """Removes an unpacked package that differs from its own list, so that it is fetched again."""
    if not package.is_dir():
        return
    try:
        damaged = _first_damaged(package, _listed_sizes(package))
    except (OSError, ValueError, KeyError, TypeError):
        damaged = "info"
    if damaged:
        logger.warning("%s is damaged; fetching the package again", package / damaged)
        # Renamed first, so that no other run sees it half removed.
        removed = package.rename(package.with_name(f".{secrets.token_hex(8)}.removed"))
        shutil.rmtree(removed, ignore_errors=True)


def _listed_sizes(package: Path) -> dict[str, int]:
    json.loads((package / "info/index.json").read_bytes())  # the installer reads this too
    sizes = {}
    for entry in json.loads((package / "info/paths.json").read_bytes())["paths"]:
        is_file = entry["path_type"] == "hardlink"
        if is_file and "size_in_bytes" in entry and not entry["_path"].endswith(".pyc"):
            sizes[entry["_path"]] = entry["size_in_bytes"]
    return sizes


def _first_damaged(folder: Path, sizes: dict[str, int]) -> str:
    """The name of a file that is gone or has another size. Empty if there is none."""
    start = f"{folder}/"
    for name, size in sizes.items():
        try:
            if os.lstat(start + name).st_size != size:
                return name
        except OSError:
            return name
    return ""
