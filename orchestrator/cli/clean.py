"""The flags of `orchestrate clean`."""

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
    """Remove orchestrate's own images and caches: all, or by age or size.

    Base images and run folders stay.
    """
    from orchestrator.commands import clean as command

    removed_all = command.clean(hosts, older_than=older_than, max_size=max_size, dry_run=dry_run)
    return 0 if removed_all else 3
