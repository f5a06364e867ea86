"""report.html: one file that holds its styles, its scripts and its data."""
