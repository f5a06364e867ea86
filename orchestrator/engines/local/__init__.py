"""Processes on this machine, with toolkits from conda-forge."""
