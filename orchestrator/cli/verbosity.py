"""Where `logging` goes: warnings always, and with `-v` all that the product is doing."""

import logging

import click

_logger = logging.getLogger("orchestrator")


class _StandardError(logging.Handler):
    """Writes as all other output does, so that users' text stays text in a workflow's log."""

    def emit(self, record: logging.LogRecord) -> None:
        from orchestrator.report.terminal.output import say

        if record.levelno >= logging.WARNING:
            say(f"warning: {record.getMessage()}", err=True)
        else:
            say(f"[{record.relativeCreated / 1000:6.2f} s] {record.getMessage()}", err=True)


def show_warnings() -> None:
    _logger.handlers = [_StandardError()]
    _logger.propagate = False


def verbose_option() -> click.Option:
    return click.Option(
        ["-v", "--verbose"],
        is_flag=True,
        expose_value=False,
        callback=_set_level,
        help="Show what is asked of the engine, what is rebuilt and why, and how long it takes.",
    )


def _set_level(context: click.Context, option: click.Parameter, is_given: bool) -> None:
    if is_given:
        _logger.setLevel(logging.INFO)
