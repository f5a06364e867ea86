"""report.md, which is also the step summary under GitHub Actions."""
