"""Printing, for every command. It is safe for text from users and tests, and never raises."""

from orchestrator.report.terminal.changes import print_changes
from orchestrator.report.terminal.output import say
from orchestrator.report.terminal.tables import print_table

__all__ = ["print_changes", "print_table", "say"]
