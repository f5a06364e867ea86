"""The flags of `orchestrate doctor`."""

import click


@click.command()
@click.option(
    "--engine", type=click.Choice(["docker", "local", "auto"]), default="docker", show_default=True
)
@click.option("--host", "hosts", metavar="HOST", multiple=True, help="A Docker context or address.")
def doctor(engine: str, hosts: tuple[str, ...]) -> int:
    """Check the engine, GPU, driver and disk, and show which toolkits can run."""
    from orchestrator.commands import doctor as command

    return 0 if command.doctor(engine, hosts) else 3
