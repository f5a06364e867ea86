"""Printing, for every command. It is safe for text from users and tests, and never raises."""
