"""Log files of bounded size, with the values of pass_env kept out."""

import json
import threading
from collections.abc import Iterable
from html import escape
from pathlib import Path
from types import TracebackType

from orchestrator.support import limits

# Hiding a value as short as "1" or "true" would ruin every report, and protect nothing.
_SHORTEST_SECRET = 6
_KEPT_END = limits.MIB


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        lines = {line.strip() for value in values for line in value.splitlines()}
        spellings = {
            spelling
            for line in lines
            if len(line) >= _SHORTEST_SECRET
            for spelling in (
                line,
                escape(line),
                escape(line, quote=False),
                json.dumps(line)[1:-1],
                repr(line)[1:-1],
            )
        }
        self._spellings = sorted(spellings, key=len, reverse=True)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def hide(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, "***")
        return text

    def hide_bytes(self, data: bytes) -> bytes:
        for spelling in self._spellings:
            data = data.replace(spelling.encode(errors="surrogateescape"), b"***")
        return data


class Log:
    """Past the limit, only the start and the end are kept."""

    def __init__(self, path: Path, secrets: Secrets) -> None:
        self.secrets = secrets
        self._file = path.open("a", encoding="utf-8", errors="replace")
        self._room = limits.LOG_BYTES - _KEPT_END
        self._end = ""
        self._lock = threading.Lock()

    def write(self, text: str) -> None:
        text = self.secrets.hide(text)
        with self._lock:
            if self._room > 0:
                self._file.write(text)
                self._file.flush()
            else:
                self._end = (
                    self._end[-_KEPT_END + len(text) :] + text if len(text) < _KEPT_END else text
                )
            self._room -= len(text)

    def note(self, line: str) -> None:
        self.write(f"[orchestrate] {line}\n")

    def __enter__(self) -> "Log":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        with self._lock, self._file:
            if self._end:
                self._file.write(
                    f"\n[orchestrate] the log is over its limit; only its end follows\n{self._end}"
                )


class Tail:
    """The last words of a process."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self.text = ""

    def write(self, text: str) -> None:
        self.text = (self.text + self._secrets.hide(text[-2 * limits.OUTPUT_CHARS :]))[
            -limits.OUTPUT_CHARS :
        ]
