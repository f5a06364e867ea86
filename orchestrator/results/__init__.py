"""Results on disk: JUnit in and out, results.json, the run folder, masking and merging."""
