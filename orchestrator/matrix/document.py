"""A matrix file as plain data, and the mistakes and warnings that its readers find in it."""

from pathlib import Path
from typing import Any

from orchestrator.support.errors import InputError

# The keys and list positions that lead to a value: ("suites", "unit", "build", 0).
Place = tuple[str | int, ...]

MISTAKES_SHOWN = 100

_COMMAND_LINE = 0  # in place of a line number


class Document:
    """A parsed matrix file. It collects mistakes, so that all are reported at once."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data: dict[str, Any] = {}  # every scalar in it is text or None
        self.lines: dict[Place, int] = {}
        self._mistakes: set[tuple[int, str]] = set()
        self._warnings: set[tuple[int, str]] = set()

    @property
    def has_mistakes(self) -> bool:
        return bool(self._mistakes)

    @property
    def warnings(self) -> tuple[str, ...]:
        """In the order of the file, each with the file's name and its line."""
        return tuple(self._formatted(self._warnings))

    def add_mistake(self, place: Place, message: str) -> None:
        self.add_mistake_on_line(self._line_of(place), _with_place(place, message))

    def add_mistake_on_line(self, line: int, message: str) -> None:
        self._mistakes.add((line, message))

    def add_flag_mistake(self, message: str) -> None:
        """Records a mistake in the command line."""
        self.add_mistake_on_line(_COMMAND_LINE, message)

    def add_warning(self, place: Place, message: str) -> None:
        self._warnings.add((self._line_of(place), _with_place(place, message)))

    def raise_mistakes(self) -> None:
        """Raises one InputError that lists the mistakes, if there are any."""
        messages = self._formatted(self._mistakes)
        if len(messages) == 1:
            raise InputError(messages[0])
        if messages:
            heading = f"{len(messages)} mistakes"
            raise InputError("\n".join([heading, *messages[:MISTAKES_SHOWN]]))

    def _line_of(self, place: Place) -> int:
        """The line of a place or, if the file lacks it, of the nearest one that would hold it."""
        while place:
            if place in self.lines:
                return self.lines[place]
            place = place[:-1]
        return 1

    def _formatted(self, messages: set[tuple[int, str]]) -> list[str]:
        formatted = []
        for line, message in sorted(messages):
            if line == _COMMAND_LINE:
                formatted.append(message)
            else:
                formatted.append(f"{self.path}:{line}: {message}")
        return formatted


def _with_place(place: Place, message: str) -> str:
    """The message after its place, as in `suites.unit.build[0]: ...`."""
    where = ""
    for part in place:
        if isinstance(part, int):
            where += f"[{part}]"
        else:
            where += f".{part}"
    where = where.lstrip(".")
    if not where:
        return message
    return f"{where}: {message}"
