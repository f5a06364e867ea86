"""Pulling and pushing images."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from docker.utils import parse_repository_tag

from orchestrator.engines.docker.errors import Refusal, engine_said, translated
from orchestrator.engines.waiting import call_cancellably
from orchestrator.support.cancellation import Cancellation
from orchestrator.support.log import Log
from orchestrator.support.steps import timed

_SECONDS_BEFORE_RETRIES = (1, 3, 8)
_PASSING_TROUBLE = (
    r"\b(?:429|50[0234])\b|toomanyrequests|timeout|timed out|EOF"
    r"|connection reset|broken pipe|temporar|unavailable"
)
_transfers_at_once = threading.Semaphore(3)

_Events = Iterable[Mapping[str, Any]]


class Registries:
    """One engine's transfers to and from registries. Passing trouble is tried again."""

    def __init__(self, api: Any, cancellation: Cancellation) -> None:
        self._api = api
        self._cancellation = cancellation

    def pull(self, reference: str, log: Log | None = None) -> None:
        repository, tag = parse_repository_tag(reference)
        start = partial(self._api.pull, repository, tag or "latest", stream=True, decode=True)
        with timed(f"pulling {reference}"):
            self._transfer(f"cannot pull {reference}", start, log)

    def push(self, repository: str, tag: str, log: Log) -> None:
        start = partial(self._api.push, repository, tag, stream=True, decode=True)
        with timed(f"pushing {repository}:{tag}"):
            self._transfer(f"cannot push {repository}:{tag}", start, log)

    def _transfer(self, doing: str, start: Callable[[], _Events], log: Log | None) -> None:
        def attempt() -> None:
            with _transfers_at_once, translated(doing):
                self._cancellation.check()
                raise_first_error(doing, start())

        for seconds in _SECONDS_BEFORE_RETRIES:
            try:
                return call_cancellably(attempt, self._cancellation)
            except Refusal as error:
                if not engine_said(error, _PASSING_TROUBLE):
                    raise
                if log:
                    log.note(f"{error}; trying again in {seconds} s")
            self._cancellation.sleep(seconds)
        return call_cancellably(attempt, self._cancellation)


def raise_first_error(doing: str, events: _Events) -> None:
    """Reads a stream of progress events. A failure is one of them, and not an HTTP status."""
    for event in events:
        if message := event.get("error") or event.get("errorDetail", {}).get("message"):
            raise Refusal(doing, message)
