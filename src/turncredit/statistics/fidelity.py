"""Estimate how well a credit scheme's gradient points along the true one, from samples of each."""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from turncredit.statistics.inference import Floats

GRADIENT_FILE = "gradient.json"
GRADIENT_FORMAT = "gradient/1"
TASKS_A_SAMPLE = 8  # the paper's batch


@dataclass(frozen=True)
class MeanGradient:
    """An estimate of an expected gradient from independent samples, with its signal and noise.

    `variance` is that of one sample, and `signal` estimates the expected gradient's squared norm.
    """

    mean: Floats
    variance: float  # of one sample, summed over the coordinates
    # The squared length of the true mean, which is that of `mean` less its sampling error.
    signal: float

    @classmethod
    def of(cls, samples: Floats) -> "MeanGradient":
        """Summarise two or more sampled gradients, given with shape (samples, parameters)."""
        mean, variance = samples.mean(axis=0), float(samples.var(axis=0, ddof=1).sum())
        return cls(mean, variance, float(mean @ mean) - variance / len(samples))

    @property
    def reliability(self) -> float | None:
        """The expected cosine between this mean gradient and another from as many samples."""
        return self.signal / float(self.mean @ self.mean) if self.mean.any() else None

    @property
    def noise(self) -> float | None:
        """The length of one sampled gradient's error, relative to the true gradient's length."""
        return sqrt(self.variance / self.signal) if self.signal > 0 else None

    def cosine(self, other: "MeanGradient") -> float | None:
        """Estimate the cosine between two true gradients, corrected for their samples' noise.

        Chance can take the estimate past 1. It is None if either gradient is lost in its noise.
        """
        if min(self.signal, other.signal) <= 0:
            return None
        return float(self.mean @ other.mean) / sqrt(self.signal * other.signal)


def gain_of_a_sign_step(samples: Floats, true: Floats, samples_a_batch: int) -> float:
    """Estimate the gain in return from Adam's first step, which is the sign of a batch's gradient.

    The gain is taken to first order, at a learning rate of 1, and averaged over batches.

    Args:
        samples: A scheme's sampled gradients, with shape (samples, parameters).
        true: The gradient of the expected return, with shape (parameters,).
        samples_a_batch: The number of samples that one batch sums.
    """
    windows = (np.arange(start, start + samples_a_batch) for start in range(len(samples)))
    steps = (np.sign(samples.take(rows, axis=0, mode="wrap").sum(axis=0)) for rows in windows)
    return float(np.mean([step @ true for step in steps]))
