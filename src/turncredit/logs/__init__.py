"""Read other people's logs of agents, and count each episode's calls and turns with progress.

Start at `survey`.
"""
