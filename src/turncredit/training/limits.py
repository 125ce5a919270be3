"""The limits on rounding error and on overlong episodes within which a GRPO update is trusted.

Outside them, a comparison of two training methods is reported as inconclusive.
"""

# The share of an update's effect that the sampler which evaluates it must keep.
LEAST_KEPT, MOST_KEPT = 0.9, 1.1
# How far that share may be from 1 on most seeds, whatever its mean.
LARGEST_ERROR = 0.5
# The mean gap between the sampler's and the trainer's log-probabilities that rounding can explain.
LARGEST_GAP = {"float32": 0.01, "float16": 0.03, "bfloat16": 0.1}
# The share of training episodes that may be too long to train on.
MOST_OVERLONG = 0.05
