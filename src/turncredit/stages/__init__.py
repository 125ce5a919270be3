"""One function for each kind of artifact: `stage(settings, recipe, out)` fills its folder."""
