"""Random streams named by what they are for, so that no result depends on the order of work."""

import hashlib
import json

import numpy as np


def seed_from(*names: str | int) -> int:
    """Hash the names to a 63-bit random seed, the same in every process and on every machine."""
    digest = hashlib.blake2b(json.dumps(names).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1


def generator_for(*names: str | int) -> np.random.Generator:
    """Return a NumPy random generator whose numbers depend on these names alone."""
    return np.random.default_rng(seed_from(*names))
