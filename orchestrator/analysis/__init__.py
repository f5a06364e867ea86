"""Turns the results of a run's cells into conclusions. Start with `conclude.py`.

Nothing here runs a command or writes a file, and nothing here decides a status: it adds evidence
to a suite, and asks `model/verdict.py` again.
"""
