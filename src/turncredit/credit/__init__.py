"""From a group of episodes to one advantage a turn. Needs NumPy alone."""
