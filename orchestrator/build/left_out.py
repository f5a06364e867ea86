"""Why a file in a suite's folder is not in its image, and how that is told."""

from collections.abc import Mapping
from enum import StrEnum

from orchestrator.support.text import one_line

_NAMES_IN_A_NOTE = 3


class Reason(StrEnum):
    """Why something is left out, in the words of the build log."""

    NOT_MATCHED = "no glob of `files` or `setup_files` matches it"
    GIT_IGNORES = "git ignores it"
    DOCKERIGNORE = ".dockerignore names it"
    GIT_FOLDER = "it is git's own"
    OWN_FILE = "orchestrate wrote it"
    BYTECODE = "it is Python bytecode"
    COMPILED = "it is compiled, and the suite has a `build`"
    CMAKE_STATE = "CMake made it on the host, and the suite has a `build`"
    SPECIAL = "it is a socket, a pipe or a device"
    UNREADABLE = "the folder cannot be read"
    BEHIND_LINK = "the link is kept, but what it leads to is no file of the project"


# The report names only these. The others are what the user asked for, or would never miss.
_NOTES = {
    Reason.COMPILED: "left out as compiled: {}; name in `prebuilt` any that the suite needs",
    Reason.CMAKE_STATE: "left out as the host's CMake state: {}",
    Reason.UNREADABLE: "left out as unreadable: {}",
    Reason.BEHIND_LINK: "not copied, being no file of the project: what is behind the link {}",
}


def notes_on(left_out: Mapping[str, Reason]) -> tuple[str, ...]:
    """One short line for each reason that could surprise a user."""
    notes = []
    for reason, note in _NOTES.items():
        names = [name for name in left_out if left_out[name] is reason]
        if names:
            notes.append(note.format(_first_few(names)))
    return tuple(notes)


def _first_few(names: list[str]) -> str:
    shown = one_line(", ".join(names[:_NAMES_IN_A_NOTE]))
    rest = len(names) - _NAMES_IN_A_NOTE
    if rest > 0:
        return f"{shown} and {rest:,} more, which the build log lists"
    return shown
