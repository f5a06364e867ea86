"""Finding, pulling and pushing images."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

import docker.errors
from docker.utils import parse_repository_tag

from orchestrator.engines.docker.client import explain, translated
from orchestrator.support.errors import EngineError, EngineLost
from orchestrator.support.log import Log

_PAUSES = (1, 3, 8)
_PASSING = re.compile(
    r"\b(?:429|50[0234])\b|toomanyrequests|timeout|timed out|EOF|connection reset|broken pipe|temporar|unavailable",
    re.IGNORECASE,
)
_transfers = threading.Semaphore(3)


def inspect(api: Any, reference: str) -> Any:
    """None where the engine has no such image."""
    with translated(f"looking for {reference}"), contextlib.suppress(docker.errors.NotFound):
        return api.inspect_image(reference)
    return None


def pull(api: Any, reference: str, log: Log | None = None) -> None:
    repository, tag = parse_repository_tag(reference)
    _transfer(
        f"cannot pull {reference}",
        lambda: api.pull(repository, tag or "latest", stream=True, decode=True),
        log,
    )


def push(api: Any, image: str, repository: str, tag: str, log: Log) -> None:
    with translated(f"cannot name the image {repository}:{tag}"):
        api.tag(image, repository, tag)
    _transfer(
        f"cannot push {repository}:{tag}",
        lambda: api.push(repository, tag, stream=True, decode=True),
        log,
    )


def copy(source: Any, target: Any, reference: str) -> None:
    with translated(f"cannot copy {reference} between hosts"):
        _raise_errors(
            f"cannot copy {reference} between hosts", target.load_image(source.get_image(reference))
        )


def _transfer(doing: str, start: Callable[[], Iterable[dict[str, Any]]], log: Log | None) -> None:
    for pause in (*_PAUSES, 0):
        try:
            with _transfers, translated(doing):
                _raise_errors(doing, start())
            return
        except EngineError as error:
            if (
                not pause
                or isinstance(error, EngineLost)
                or not _PASSING.search(str(error).removeprefix(doing))
            ):
                raise
            if log:
                log.note(f"{error}; trying again in {pause} s")
            time.sleep(pause)


def _raise_errors(doing: str, events: Iterable[dict[str, Any]]) -> None:
    """A failure arrives as an item of the stream, not as a status."""
    for event in events:
        if message := event.get("error") or event.get("errorDetail", {}).get("message"):
            raise EngineError(f"{doing}: {explain(message)}")
