"""From a number in a table back to its episodes, settings and code."""
