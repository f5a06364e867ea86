"""What `init` proposes to write for a project."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from orchestrator.support.frozen import frozen

# Keys and values as the matrix file holds them.
SuiteSettings = dict[str, Any]


@frozen
class Proposal:
    """The parts of a matrix file that follow from a project's own files."""

    suites: Mapping[str, SuiteSettings] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)  # those of the top level
    notes: tuple[str, ...] = ()  # what the user should know about it
    cuda_major: str = ""  # set where the project's dependencies allow only one

    def joined_with(self, other: "Proposal") -> "Proposal":
        """The proposal for a project that is of both kinds."""
        return Proposal(
            suites={**self.suites, **other.suites},
            settings={**self.settings, **other.settings},
            notes=self.notes + other.notes,
            cuda_major=self.cuda_major or other.cuda_major,
        )


def as_script(commands: Sequence[str]) -> str:
    """Commands as the value of one setting. Several get a line each, and a final newline."""
    if len(commands) == 1:
        return commands[0]
    return "\n".join(commands) + "\n"
