"""Fetches a suite's JUnit files, and keeps them in the run folder with secrets masked."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from orchestrator.results.masking import masked_junit
from orchestrator.session.junit_files import Copies
from orchestrator.session.session import Session
from orchestrator.support.secrets import Secrets
from orchestrator.support.text import safe_name


class RawReports:
    """The JUnit files of one session."""

    def __init__(self, session: Session, place: Callable[[str], Path], secrets: Secrets) -> None:
        self._session = session
        self._place = place
        self._secrets = secrets
        self._names_taken: set[str] = set()

    @contextmanager
    def fetched(self, patterns: Sequence[str], *, keep: bool = True) -> Iterator[Copies]:
        """The files as they were written, since masking them first could change an outcome."""
        if keep and not self._secrets:
            yield self._session.fetch_junit(patterns, lambda name: self._place(self._unique(name)))
            return
        with tempfile.TemporaryDirectory() as folder:
            copies = self._session.fetch_junit(
                patterns, lambda name: Path(folder, self._unique(name))
            )
            for path in copies.paths if keep else ():
                self._place(path.name).write_bytes(masked_junit(path.read_bytes(), self._secrets))
            yield copies

    def _unique(self, name: str) -> str:
        """A file name that no other has, even where the file system ignores case."""
        stem = self._secrets.hide(name).removesuffix(".xml").replace("/", "-")
        if safe_name(stem).lower() in self._names_taken:
            stem = f"{stem} {len(self._names_taken)}"
        self._names_taken.add(safe_name(stem).lower())
        return f"{safe_name(stem)}.xml"
