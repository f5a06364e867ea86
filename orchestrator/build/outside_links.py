"""Notices a change behind the links that lead out of a suite's files."""

import os
import secrets
import stat
from collections.abc import Iterable

_MOST_ENTRIES = 50_000


def state_behind(links: Iterable[str]) -> list[str]:
    """A line for each file that these links reach, which changes whenever the file does.

    Where they reach too much to look at, the answer is new each time.
    """
    lines: list[str] = []
    seen_folders = set()
    waiting = sorted(links)
    while waiting:
        if len(lines) + len(waiting) > _MOST_ENTRIES:
            return [secrets.token_hex()]
        path = waiting.pop()
        try:
            status = os.stat(path)
            if not stat.S_ISDIR(status.st_mode):
                lines.append(f"{path} {status.st_ino} {status.st_size} {status.st_ctime_ns}")
            elif (status.st_dev, status.st_ino) not in seen_folders:
                seen_folders.add((status.st_dev, status.st_ino))
                lines.append(f"{path}/")
                waiting += [f"{path}/{name}" for name in sorted(os.listdir(path)) if name != ".git"]
        except OSError as error:
            lines.append(f"{path} {error.errno}")
    return lines
