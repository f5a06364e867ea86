"""HTML, Markdown, terminal and GitHub output. Reads results; knows no engine."""
