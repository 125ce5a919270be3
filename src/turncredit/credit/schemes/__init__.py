"""One module a scheme, loaded by name so that an edit re-runs only the arms that use it."""
