"""Trace a number in a table back to its episodes, settings and code, and check it on the way."""
