"""Scheduling, one cell's run and the test frameworks, written once for all engines."""
