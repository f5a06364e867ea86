"""Says where something happens, in terms of axes and environments. Start with `explainer.py`."""
