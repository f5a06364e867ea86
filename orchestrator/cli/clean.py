import click


@click.command()
@click.option("--older-than", metavar="DURATION", help="Only what is older, such as 14d.")
@click.option(
    "--max-size", metavar="SIZE", help="Remove the oldest until this much is left, such as 20GiB."
)
@click.option("--host", "hosts", metavar="HOST", multiple=True, help="A Docker context or address.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def clean(
    older_than: str | None, max_size: str | None, hosts: tuple[str, ...], dry_run: bool
) -> int:
    """Remove orchestrate's own images and caches: all, or by age or size. Base images and run folders stay."""
    from orchestrator import housekeeping
    from orchestrator.engines.docker.client import Connection
    from orchestrator.engines.docker.inventory import stored
    from orchestrator.matrix import values
    from orchestrator.report.terminal import say
    from orchestrator.support import owner
    from orchestrator.support.errors import EngineLost, InputError, OrchestrateError
    from orchestrator.support.text import count

    try:
        age = None if older_than is None else values.duration(older_than)
        room = None if max_size is None else values.size(max_size)
    except ValueError as error:
        raise InputError(str(error)) from error
    if owner.others_at_work() and not dry_run:
        raise OrchestrateError("another run is using the cache; wait for it to end")
    items = housekeeping.cached()
    for host in hosts or [""]:
        try:
            connection = Connection(host)
            click.get_current_context().call_on_close(connection.close)
            items += stored(connection.api)
        except EngineLost:
            if host:
                raise
            say("note: no Docker engine answers, so only files are cleaned", err=True)
    removed, code = [], 0
    for item in housekeeping.choose(items, age, room):
        try:
            if not dry_run:
                item.remove()
        except OrchestrateError as error:
            say(f"kept {item.name}: {error}", err=True)
            code = 3
        else:
            removed.append(item)
            say(f"{item.size / 2**20:9.1f} MiB  {item.name}")
    size = sum(item.size for item in removed) / 2**30
    say(
        f"{'Would remove' if dry_run else 'Removed'} {count(len(removed), 'item')}, {size:.1f} GiB."
    )
    return code
