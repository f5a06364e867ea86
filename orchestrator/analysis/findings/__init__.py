"""Groups what went wrong by its cause, and puts each group into words. Start with `find.py`."""
