"""An earlier state of a large tree, kept as an image layer so that an edit copies only itself."""

import logging
import math
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from orchestrator.build.recipe import Recipe
from orchestrator.build.sources import Sources, digest_of
from orchestrator.support import files
from orchestrator.support.frozen import frozen

logger = logging.getLogger(__name__)

_MOST_CHANGED_SHARE = 0.1


@frozen
class Snapshot:
    """An archive of a tree, and what must be laid over it to give today's sources."""

    archive: Path  # its name is a digest of what it holds
    changed: tuple[str, ...]  # the files and folders that are new, different or touched since


def snapshot_of(recipe: Recipe) -> Snapshot:
    """The last snapshot of a build's sources if it still serves, or else a new one."""
    record_path = files.cache_dir("snapshots") / f"{_record_name(recipe)}.json"
    record = files.read_record(record_path)
    if record:
        archive = record_path.with_name(record["archive"])
        changed = _changes_since(record["contents"], recipe.sources)
        if changed is not None and _is_whole(archive, record["size"]):
            return Snapshot(archive=archive, changed=changed)
    return Snapshot(archive=_take(recipe, record_path), changed=())


def _record_name(recipe: Recipe) -> str:
    return digest_of(recipe.sources.identity, recipe.folder)


def _changes_since(before: Mapping[str, str], sources: Sources) -> tuple[str, ...] | None:
    """None if something is gone, which no later layer can undo, or if much has changed."""
    if before.keys() - sources.contents.keys():
        return None
    different = {name for name, now in sources.contents.items() if before.get(name) != now}
    if any(_kind(before[name]) != _kind(sources.contents[name]) for name in different & {*before}):
        return None
    # Every file that is as new as an edited one goes in too, so that the order of times holds.
    times = sources.modified
    first_edit = min((times[name] for name in different if name in times), default=math.inf)
    changed = different | {name for name in times if times[name] >= first_edit}
    if len(changed) > _MOST_CHANGED_SHARE * len(sources.contents):
        return None
    return tuple(sorted(changed))


def _kind(description: str) -> str:
    """File, link or folder: the first word of an entry of `Sources.contents`."""
    return description.partition(" ")[0]


def _is_whole(archive: Path, size: int) -> bool:
    try:
        if archive.stat().st_size != size:
            logger.warning("%s was cut short, and is made again", archive)
            return False
        os.utime(archive)  # `clean` goes by the time of last use
    except OSError:
        return False
    return True


def _take(recipe: Recipe, record_path: Path) -> Path:
    name = f"{digest_of(recipe.folder, recipe.sources.digest)}.tar"
    with recipe.sources.archive(recipe.folder) as whole:
        packed = Path(whole.name)
    archive = record_path.with_name(name)
    try:
        with files.replacing(archive) as partial:
            shutil.copyfile(packed, partial)
    except OSError as error:
        logger.warning("cannot write %s: %s", archive, error.strerror)
        for_this_run = packed.with_name(name)
        with files.replacing(for_this_run) as partial:
            partial.hardlink_to(packed)
        return for_this_run
    record = {"archive": name, "size": packed.stat().st_size, "contents": recipe.sources.contents}
    files.write_record(record_path, record)
    return archive
