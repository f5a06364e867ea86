"""Where a unit is built and run on this machine.

CMake records absolute paths, so tests must run where the build ran. The build is kept aside, and each suite
gets a fresh copy of it at that path, so that nothing a test writes reaches a later run.
"""

import shutil
import subprocess
import threading
from pathlib import Path

from filelock import FileLock

from orchestrator.support import files
from orchestrator.support.errors import EngineError


class Workspace:
    def __init__(self, key: str) -> None:
        home = files.cache_dir("builds", key)
        self.root = home / "work"
        self.kept = home / "kept"
        self.file_lock = FileLock(f"{home}.lock", thread_local=False)
        self._state = threading.Condition()
        self._user: object = None
        self._sessions = 0

    def enter(self, user: object, restore: bool) -> None:
        """Waits for its turn. The parts of a split suite are one user, and share the copy."""
        with self._state:
            self._state.wait_for(lambda: not self._sessions or self._user == user)
            if not self._sessions:
                self.file_lock.acquire()
                try:
                    self._reset(restore)
                except BaseException:
                    self.file_lock.release()
                    raise
            self._user = user
            self._sessions += 1

    def _reset(self, restore: bool) -> None:
        remove_tree(self.root)
        if not restore:
            return
        self.kept.parent.touch()
        copied = subprocess.run(
            ["cp", "-a", "--reflink=auto", self.kept, self.root], capture_output=True, text=True
        )
        if copied.returncode:
            raise EngineError(f"cannot copy the build: {copied.stderr.strip()}")

    def leave(self) -> None:
        with self._state:
            self._sessions -= 1
            if not self._sessions:
                try:
                    remove_tree(self.root)
                finally:
                    self.file_lock.release()
                    self._state.notify_all()


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Builds such as Go's and Bazel's leave read-only folders.
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)
        shutil.rmtree(folder)
