"""What a paired t test can detect."""

import numpy as np
from scipy import special

POWER = 0.8


def detectable_effect(noise: float, seeds: int) -> float | None:
    """The effect whose 95% interval excludes zero with probability POWER.

    `noise` is the standard deviation of the paired difference over seeds.
    """
    if seeds < 2:
        return None
    critical = special.stdtrit(seeds - 1, 0.975)
    return float(noise * special.nctdtrinc(seeds - 1, 1 - POWER, critical) / np.sqrt(seeds))
