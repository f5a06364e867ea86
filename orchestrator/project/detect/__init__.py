"""Looks at a project, and proposes its suites."""
