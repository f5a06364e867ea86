"""The reports of a run. `publish.py` writes them all, and is the place to start reading.

`summary/` works out what there is to say. `html/`, `markdown/`, `console.py`, `badge.py` and
`github.py` each say it in one format. `terminal/` is how any command prints.
"""
