"""Readers of other people's logs, which give each episode's k and C. Start at `survey`."""
