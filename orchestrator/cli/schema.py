"""`orchestrate schema`."""

import click


@click.command()
def schema() -> None:
    """Print the matrix file's JSON Schema, for editors."""
    import json

    from orchestrator.matrix.settings import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
