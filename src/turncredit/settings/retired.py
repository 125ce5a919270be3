"""Keys that a config written for an earlier release may hold, and that mean nothing now."""

from copy import deepcopy

from turncredit.settings.layers import Layer, blame

# A key's path starts from the top of a settings file, or from an experiment. With None the key is
# ignored. With a message it is refused unless it is null, since ignoring it would change results.
RETIRED_KEYS: dict[str, str | None] = {
    "seeds_per_job": None,
    "arms_per_job": None,
    "beyond.error_sweep.natural": None,
    "warm_start": (
        "is gone, since a pretrained model no longer runs on generated requests. Delete it, and "
        "use `fine_tuning` on `tasks.benchmark: bfcl`: CHANGELOG.md has the steps"
    ),
    "warm_starts.sources": (
        "is gone, since an experiment now has one population. Delete it, and set `error_rate` and "
        "`steps` under `miniature`: CHANGELOG.md has the steps"
    ),
}


def without_retired_keys(layer: Layer) -> Layer:
    """Return a copy of these settings without the keys that only earlier releases had.

    Raises InputError for such a key if ignoring it would change the results.
    """
    layer = deepcopy(layer)
    for path, refusal in RETIRED_KEYS.items():
        *parents, key = path.split(".")
        section = layer.under(*parents)
        if section.values.pop(key, None) is not None and refusal:
            raise blame([section], [key], refusal)
    return layer
