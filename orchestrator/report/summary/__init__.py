"""What all the reports say about a run, worked out once. `run.py` puts it together."""
