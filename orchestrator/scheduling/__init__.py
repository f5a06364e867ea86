"""Follows a plan: which cell and suite runs when, and what becomes of each."""
