"""Register claims before their data exist, and say which of them still hold to the plan."""
