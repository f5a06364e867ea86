"""Runs one suite in one session, and gathers the evidence for its verdict."""
