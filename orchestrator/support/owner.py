"""Marks what this process makes, so that a later run can tell leftovers from what is in use."""

import hashlib
import os
import shutil
import socket
from functools import cache
from pathlib import Path

from orchestrator.support import files

LABEL = "orchestrate.owner"


@cache
def _machine() -> str:
    """A name for this host and its process namespace, outside which a process id means nothing."""
    namespace = Path("/proc/self/ns/pid")
    namespace_id = namespace.stat().st_ino if namespace.exists() else ""
    identity = f"{socket.gethostname()} {namespace_id}"
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def this_process() -> str:
    """The mark that this process puts on its containers, Jobs and folders."""
    return f"{_machine()}-{os.getpid()}"


def is_dead(owner: str) -> bool:
    """Whether the process with this mark has ended. One on another machine counts as alive."""
    machine, _, pid = owner.partition("-")
    if machine != _machine() or not pid.isdigit() or os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def scratch_dir() -> Path:
    """This process's temporary folder. Its presence tells `clean` that a run is under way."""
    return files.cache_dir("scratch", this_process())


def others_at_work() -> bool:
    """Whether another run on this machine is using the cache."""
    for folder in files.cache_dir("scratch").iterdir():
        owner = folder.name
        if owner.startswith(_machine()) and owner != this_process() and not is_dead(owner):
            return True
    return False


def remove_scratch() -> None:
    """Removes this process's temporary folder, and those of runs that died."""
    for folder in files.cache_dir("scratch").iterdir():
        if folder.name == this_process():
            shutil.rmtree(folder)
        elif is_dead(folder.name):
            shutil.rmtree(folder, ignore_errors=True)  # another run may be removing it too
