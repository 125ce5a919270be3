"""The parts of the sampling stage. Each is loaded by name, to stay out of other keys."""
