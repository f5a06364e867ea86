"""What a run finds, as frozen values, and the one function that judges a suite."""
