"""Parallel work that an interrupt can walk away from, which concurrent.futures' threads do not allow."""

import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def in_parallel(work: Callable[[T], R], items: Iterable[T], limit: int | None = None) -> list[R]:
    """Starts items in order, waits for all, and then raises the first error."""
    waiting = list(enumerate(items))[::-1]
    results: dict[int, R] = {}
    errors: list[BaseException] = []

    def take_items() -> None:
        while True:
            try:
                index, item = waiting.pop()
            except IndexError:
                return
            try:
                results[index] = work(item)
            except BaseException as error:
                errors.append(error)

    workers = [threading.Thread(target=take_items, daemon=True) for _ in waiting[:limit]]
    for worker in workers:
        worker.start()
    try:
        for worker in workers:
            worker.join()
    finally:
        waiting.clear()
    if errors:
        raise errors[0]
    return [results[index] for index in sorted(results)]


def together(*steps: Callable[[], object]) -> None:
    in_parallel(lambda step: step(), steps)
