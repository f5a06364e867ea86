"""Findings, known issues, diff and bisect."""
