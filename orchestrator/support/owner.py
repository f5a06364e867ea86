"""Marks what this process makes, so that a later run can tell leftovers from a live run's things."""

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
    """Process ids mean something only within one host and one namespace."""
    namespace = Path("/proc/self/ns/pid")
    identity = f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"
    return hashlib.sha256(identity.encode()).hexdigest()[:12]


def this_process() -> str:
    return f"{_machine()}-{os.getpid()}"


def is_dead(owner: str) -> bool:
    """False for an owner on another machine, which cannot be asked."""
    machine, _, pid = owner.partition("-")
    if machine != _machine() or not pid.isdigit() or os.name != "posix":
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def scratch_dir() -> Path:
    return files.cache_dir("scratch", this_process())


def others_at_work() -> bool:
    owners = (folder.name for folder in files.cache_dir("scratch").iterdir())
    return any(
        each.startswith(_machine()) and each != this_process() and not is_dead(each)
        for each in owners
    )


def remove_scratch() -> None:
    """This process's, and that of any which died."""
    for folder in files.cache_dir("scratch").iterdir():
        if folder.name == this_process() or is_dead(folder.name):
            shutil.rmtree(folder, ignore_errors=True)
