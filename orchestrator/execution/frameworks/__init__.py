"""The test frameworks: which flags each takes, and how its output is read."""
