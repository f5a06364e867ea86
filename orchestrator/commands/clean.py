"""`clean`: removes the product's own images and caches."""

from contextlib import ExitStack, closing

from orchestrator.engines import housekeeping
from orchestrator.engines.docker.client import Connection
from orchestrator.engines.docker.inventory import stored
from orchestrator.engines.housekeeping import Item
from orchestrator.matrix import values
from orchestrator.report.terminal.output import say
from orchestrator.support import owner
from orchestrator.support.errors import EngineLost, InputError, OrchestrateError
from orchestrator.support.text import count


def clean(
    hosts: tuple[str, ...], *, older_than: str | None, max_size: str | None, dry_run: bool
) -> bool:
    """Whether all that was chosen could be removed."""
    try:
        seconds = None if older_than is None else values.duration(older_than)
        size = None if max_size is None else values.size(max_size)
    except ValueError as error:
        raise InputError(str(error)) from error
    if owner.others_at_work() and not dry_run:
        raise OrchestrateError("another run is using the cache; wait for it to end")

    with ExitStack() as connections:
        items = housekeeping.cached()
        for host in hosts or [""]:
            items += _stored_on(host, connections)
        chosen = housekeeping.choose(items, seconds, size)
        removed = [item for item in chosen if _remove(item, dry_run=dry_run)]
    gib = sum(item.size for item in removed) / 2**30
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} {count(len(removed), 'item')}, {gib:.1f} GiB.")
    return len(removed) == len(chosen)


def _stored_on(host: str, connections: ExitStack) -> list[Item]:
    try:
        return stored(connections.enter_context(closing(Connection(host))).api)
    except EngineLost:
        if host:
            raise
        say("note: no Docker engine answers, so only files are cleaned", err=True)
        return []


def _remove(item: Item, *, dry_run: bool) -> bool:
    try:
        if not dry_run:
            item.remove()
    except OrchestrateError as error:
        say(f"kept {item.name}: {error}", err=True)
        return False
    say(f"{item.size / 2**20:9.1f} MiB  {item.name}")
    return True
