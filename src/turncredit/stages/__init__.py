"""One module a rule. Each has a `make(recipe, out)` that fills one artifact's folder."""
