"""One module a reward, loaded by name."""
