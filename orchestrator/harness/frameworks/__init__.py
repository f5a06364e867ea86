"""Each test framework: the command that runs its tests, and its output as events."""
