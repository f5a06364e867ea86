"""What the product has stored, and which of it `clean` removes."""

import os
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from orchestrator.engines.local.workspaces import remove_tree
from orchestrator.support import files

_BY_ENTRY = ("toolkits", "builds", "layers", "snapshots", "ccache", "digests", "timings", "logs")
_WHOLE = ("packages", "channel")
_OWN_NAME = re.compile(r"[0-9a-f]{20}|ccache\.failed|\d{4}-\d\d-\d\d_")


@dataclass(frozen=True)
class Item:
    name: str
    size: int
    last_used: float
    remove: Callable[[], None]


def cached() -> list[Item]:
    root = files.cache_dir()
    groups: dict[Path, list[Path]] = {
        root / name: [root / name] for name in _WHOLE if (root / name).is_dir()
    }
    for path in sorted(
        each for name in _BY_ENTRY for each in (root / name).glob("*") if _OWN_NAME.match(each.name)
    ):
        groups.setdefault(path.with_suffix(""), []).append(
            path
        )  # an entry goes with its lock or its list
    seen: set[int] = set()
    return [
        Item(
            str(name),
            sum(_size(path, seen) for path in paths),
            max(map(_last_used, paths)),
            partial(_remove, paths),
        )
        for name, paths in groups.items()
    ]


def _last_used(path: Path) -> float:
    return max(each.lstat().st_mtime for each in (path, *path.glob("*")))


def _size(path: Path, seen: set[int]) -> int:
    """Toolkits are hard links into the package cache, and count once."""
    inside = (f"{parent}/{name}" for parent, _, names in os.walk(path) for name in names)
    total = 0
    for status in map(os.lstat, inside if path.is_dir() else [str(path)]):
        total += 0 if status.st_ino in seen else status.st_size
        seen.add(status.st_ino)
    return total


def _remove(paths: Sequence[Path]) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            # Renamed first, so that an interrupted removal leaves nothing that looks whole.
            remove_tree(path.rename(path.with_name(f"{path.name}.removed")))
        else:
            path.unlink()


def choose(items: Sequence[Item], older_than: float | None, max_size: int | None) -> list[Item]:
    """Newest first, since an image must go before the one that it was built on."""
    left, chosen = sum(item.size for item in items), []
    for item in sorted(items, key=lambda item: item.last_used):
        too_old = older_than is not None and item.last_used < time.time() - older_than
        if (
            too_old
            or (max_size is not None and left > max_size)
            or (older_than is None and max_size is None)
        ):
            chosen.append(item)
            left -= item.size
    return chosen[::-1]
