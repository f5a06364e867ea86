"""The shell text of a build: where its commands start, and the way through ccache."""

import posixpath
import shlex

from orchestrator.session.shell import Shell
from orchestrator.support import templates


def enter(folder: str) -> str:
    """Shell text that goes to a folder, or ends the command."""
    return f"cd {shlex.quote(folder)} || exit\n"


def through_ccache(shell: Shell, *, ccache: str, shims: str, sources: str, includable: str) -> str:
    """Shell text that puts ccache in front of the compilers, with scripts kept in `shims`.

    `includable` holds patterns for `grep -E`, which match the paths that a source may include.
    """
    return templates.render(
        "compiler-cache.sh",
        ccache=ccache,
        shims=shims,
        session=posixpath.basename(shell.scratch),
        sources=sources,
        includable=shell.write("includable", includable),
    )


def remove_scratch(shell: Shell) -> None:
    """Removes the session's own files, so that no image holds them."""
    shell.ask(f"rm -rf {shlex.quote(shell.scratch)}")
