"""Log files of bounded size, with secrets kept out."""

import logging
import threading
from pathlib import Path
from typing import Self

from orchestrator.support import limits
from orchestrator.support.secrets import Secrets
from orchestrator.support.text import printable

logger = logging.getLogger(__name__)

_KEPT_END = limits.MIB
_OVER_THE_LIMIT = "\n[orchestrate] the log is over its limit; only its end follows\n"


class Log:
    """A file that many threads append to. Past the limit, only the start and the end are kept."""

    def __init__(self, path: Path, secrets: Secrets) -> None:
        self.secrets = secrets
        self._path = path
        self._file = path.open("ab", buffering=0)
        self._room = limits.LOG_BYTES - _KEPT_END
        self._end = Tail(_KEPT_END)
        self._lock = threading.Lock()

    def write(self, text: str) -> None:
        masked = self.secrets.hide(text)
        if self.secrets and "\x1b" in masked:  # colours may break a secret into pieces
            masked = self.secrets.hide(printable(masked))
        with self._lock:
            if self._room > 0:
                self._append(masked)
            else:
                self._end.write(masked)
            self._room -= len(masked)

    def note(self, line: str) -> None:
        """A line of the product's own, among the commands' output."""
        self.write(f"[orchestrate] {line}\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            if self._end.text:
                self._append(_OVER_THE_LIMIT + self._end.text)
            self._file.close()

    def _append(self, text: str) -> None:
        if self._file.closed:
            return
        try:
            self._file.write(text.encode(errors="replace"))
        except OSError as error:  # results matter more than their log
            logger.warning("cannot write %s: %s", self._path, error.strerror)
            self._file.close()


class Tail:
    """The last words of a process."""

    def __init__(self, length: int = limits.OUTPUT_CHARS) -> None:
        self._length = length
        self._text = ""

    def write(self, text: str) -> None:
        self._text += text[-self._length :]
        if len(self._text) > 2 * self._length:
            self._text = self.text

    @property
    def text(self) -> str:
        return self._text[-self._length :]
