"""The `orchestrate` command: the one place that turns errors into messages and exit codes."""

import gc
import importlib
import os
import sys

import click

from orchestrator.cli import signals
from orchestrator.support.errors import OrchestrateError, Signalled
from orchestrator.support.text import printable

# Each is a module of this package that holds a click command of the same name.
COMMANDS = (
    "run",
    "plan",
    "build",
    "merge",
    "diff",
    "bisect",
    "repro",
    "shell",
    "init",
    "doctor",
    "clean",
    "schema",
)


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(
            importlib.import_module(f"orchestrator.cli.{cmd_name}"), cmd_name
        )
        return command


@click.group(
    cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="cuda-orchestrate")
def orchestrate() -> None:
    """Run CUDA test suites across toolkits, drivers and GPUs, and see what breaks where, and why."""


def exit_code() -> int:
    """A command returns its exit code, or None for 0."""
    try:
        return int(orchestrate.main(prog_name="orchestrate", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return 2
    except click.Abort:
        return 130
    except Signalled as signal:
        return signal.exit_code
    except (OrchestrateError, OSError) as error:
        click.echo(f"error: {printable(str(error))}", err=True)
        return getattr(error, "exit_code", 3)
    except Exception:
        import traceback

        traceback.print_exc()
        click.echo("error: an internal error; please report it with the lines above", err=True)
        return 3


def main() -> None:
    gc.set_threshold(100_000)  # imports and results make many objects, and few cycles
    signals.install()
    code = exit_code()
    sys.stdout.flush()
    sys.stderr.flush()
    # Threads of an interrupted pull or download cannot be joined, and nothing needs them.
    os._exit(code)
