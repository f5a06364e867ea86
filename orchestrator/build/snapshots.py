"""An earlier state of a large source tree, kept as an image layer so that an edit copies only what changed."""

import contextlib
import json
import math
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from orchestrator.build.recipe import Unit
from orchestrator.build.sources import digest_of
from orchestrator.support import files

_MOST_CHANGED_SHARE = 0.1


@dataclass(frozen=True)
class Snapshot:
    archive: Path
    changed: tuple[str, ...]  # the files that are new, different or touched since


def snapshot_of(unit: Unit) -> Snapshot:
    """Taken afresh when a file is gone or many have changed, so that adding `changed` always gives the sources."""
    now = unit.sources.contents
    folder = files.cache_dir("snapshots")
    record = folder / f"{digest_of(str(unit.sources.folder), unit.folder)}.json"
    with FileLock(record.with_suffix(".lock")):
        then: dict[str, str] = {}
        with contextlib.suppress(OSError, ValueError):
            then = json.loads(record.read_bytes())
        times = unit.sources.modified
        edited = [times[name] for name, content in now.items() if then.get(name) != content]
        # With every file that is as new as those, so that the order of their times holds.
        since = min(edited, default=math.inf)
        changed = tuple(name for name in now if times[name] >= since)
        archive = folder / f"{digest_of(unit.folder, then)}.tar"
        if (
            then.keys() - now.keys()
            or len(changed) > _MOST_CHANGED_SHARE * len(now)
            or not archive.exists()
        ):
            archive, changed = folder / f"{digest_of(unit.folder, now)}.tar", ()
            with files.replacing(archive) as partial, unit.sources.archive(unit.folder) as whole:
                shutil.copyfile(whole.name, partial)
            files.write_text(record, json.dumps(now))
        archive.touch()
    return Snapshot(archive, changed)
