"""The result model, JUnit in and out, results.json and merging."""
