"""Numbers from Zhou, Jiang, Wu and Zhou, "Coverage, Not Targeting", arXiv 2609.02417v1.

The numbers that a verdict rests on are in config/claims.yaml. These are only shown beside ours.
"""

from typing import Literal, NamedTuple

CROSSOVER = 0.8  # of V_d, in the synthetic environment

# The paper's Table 6, on 16 successful retail episodes: the median C, its quartiles, and V_d.
RETAIL_CHAINS = {
    "calls": (8, 6, 11.25, 0.125),
    "tools": (6, 4.75, 6.25, 0.167),
    "ancestors": (6, 3.75, 7.25, 0.167),
}
VD_RANGES = {"retail": (0.12, 0.2), "bfcl": (0.33, 0.4)}
CHAIN_COMPLETION = {"retail": 0.70, "retail_floor": 0.24}

# The means of the paper's Tables 1 and 7.
MEAN_SCORES = {
    "support": {
        "base": 0.522,
        "binary": 0.484,
        "uniform": 0.563,
        "per_turn": 0.510,
        "shuffled": 0.513,
        "ternary": 0.560,
    },
    "success": {"base": 0.367, "uniform": 0.403, "per_turn": 0.340},
}

# The paper's Table 3: what the verifier checks, when, and V_d.
CENSUS_MEASURED = {
    "retail": ("database", "at the end", "0.12 to 0.20"),
    "airline": ("database", "at the end", None),
    "telecom": ("assertions on the state", "at the end", None),
    "bfcl": ("backends' state", "each user turn", "about 0.4"),
}
CENSUS_QUOTED = {
    "SWE-bench": ("test suite", "at the end", "k = 1"),
    "WebArena": ("page and URL", "at the end", "k = 1"),
    "OSWorld": ("system state", "at the end", "k = 1"),
    "AppWorld": ("unit tests of the state", "at the end", "low"),
    "ToolSandbox": ("milestones", "along the way", "partial"),
    "ScienceWorld": ("simulator's score", "each step", "high"),
}

# The paper's Table 5, for τ²-bench and BFCL, by our name for each setting.
CONFIGURATION = {
    "update.learning_rate": (5e-5, 5e-5),
    "update.epochs": (2, 2),
    "update.ratio_clip": (0.2, 0.2),
    "update.gradient_clip": (1.0, 1.0),
    "update.kl_coefficient": (1e-3, 6e-4),
    "update.lora_rank": (16, 16),
    "update.max_tokens": (8000, 8000),
    "rollouts.tasks": (8, 8),
    "rollouts.episodes_per_task": (6, 4),
    "evaluation.tasks": (20, 20),
    "evaluation.episodes_per_task": (4, 4),
    "sampling.temperature": (0.7, 0.7),
}

# The paper's Appendix B: how far the same uniform adapters' support moved when evaluated again.
SHIFTS_ON_REEVALUATION = (0.061, -0.042, 0.112, 0.159)

# The paper's Figure 4, on the chain: targeted - uniform by V_d, and uniform's score.
SYNTHETIC_GAPS = {0.0: -0.43, 0.25: -0.36, 0.5: -0.27, 0.75: -0.11, 1.0: 0.36}
SYNTHETIC_UNIFORM = 0.53

# The paper's Tables 1 and 7: retail, Qwen3-14B, seeds from 1. `shuffled` has no fifth seed.
SEED_SCORES: dict[str, dict[str, tuple[float, ...]]] = {
    "support": {
        "base": (0.597, 0.502, 0.509, 0.506, 0.496),
        "binary": (0.545, 0.447, 0.539, 0.439, 0.449),
        "uniform": (0.541, 0.504, 0.605, 0.608, 0.556),
        "per_turn": (0.494, 0.493, 0.471, 0.539, 0.553),
        "shuffled": (0.488, 0.536, 0.538, 0.489),
        "ternary": (0.587, 0.475, 0.595, 0.530, 0.611),
    },
    "success": {
        "base": (0.41, 0.34, 0.38, 0.36, 0.35),
        "uniform": (0.41, 0.34, 0.44, 0.43, 0.40),
        "per_turn": (0.36, 0.34, 0.31, 0.33, 0.36),
    },
}


class Reported(NamedTuple):
    """A gap between two arms that the paper reports.

    `estimate` is set where the paper does not publish each seed's scores.
    """

    arm: str
    against: str
    says: Literal["positive", "negative", "no_difference"] | None = None  # None: it only lists it
    estimate: float | None = None
    t: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    note: str = ""


class Comparison(NamedTuple):
    """The gaps between arms that the paper reports for one experiment, on one set of seeds."""

    where: str
    setting: str
    metric: str
    seeds: int
    contrasts: list[Reported]


_RETAIL, _QWEN, _TOOLACE = "retail Qwen3-14B", "BFCL V3 Qwen3-8B", "BFCL V3 ToolACE-2-8B"
_OWN_TESTS = (
    "the paper's own tests also use each task's score, and exclude 0: a bootstrap interval of "
    "[+0.009, +0.149], and a one-sided Wilcoxon p of 0.003"
)
_ONLY_BOUNDED = "the paper says only that its interval is within ±0.031"

# fmt: off
COMPARISONS = {
    "table1": Comparison("Table 1", _RETAIL, "support", 5, [
        Reported("binary", "base", "negative"),
        Reported("uniform", "base", "positive"),
        Reported("per_turn", "base"),
        Reported("shuffled", "base"),
        Reported("ternary", "base"),
        Reported("uniform", "binary", "positive", note=_OWN_TESTS),
        Reported("ternary", "binary", "positive"),
        Reported("per_turn", "uniform", "negative"),
        Reported("shuffled", "uniform", "negative"),
        Reported("ternary", "uniform", "no_difference"),
        Reported("shuffled", "per_turn", "no_difference",
                 note="the paper calls it a null, and not a certified equivalence"),
    ]),
    "table7": Comparison("Table 7", _RETAIL, "success", 5, [
        Reported("uniform", "base", "positive"),
        Reported("per_turn", "base", "negative"),
        Reported("per_turn", "uniform", "negative",
                 note="from unrounded scores, the paper has -0.063 and t = -2.80"),
    ]),
    "bfcl": Comparison("Section 6", _QWEN, "success", 8, [
        Reported("visible", "uniform", "negative", -0.036, -2.80),
        Reported("visible_shuffled", "uniform", "negative", -0.034, -7.5),
        Reported("visible_shuffled", "visible", "no_difference", 0.002, note=_ONLY_BOUNDED),
    ]),
    "main": Comparison("Section 6, main set", _TOOLACE, "success", 8, [
        Reported("visible", "uniform", "negative", -0.034, -2.20, (-0.071, 0.003)),
    ]),
    "replication1": Comparison("Section 6, first replication", _TOOLACE, "success", 4, [
        Reported("visible", "uniform", "negative", -0.044, -2.65),
    ]),
    "replication2": Comparison("Section 6, second replication", _TOOLACE, "success", 20, [
        Reported("visible", "uniform", "negative", -0.054, -5.73, (-0.073, -0.034)),
    ]),
    "pooled": Comparison("Section 6, those three pooled", _TOOLACE, "success", 32, [
        Reported("visible", "uniform", "negative", -0.048, -6.54, (-0.063, -0.033)),
    ]),
    "table8": Comparison("Table 8", _TOOLACE, "success", 20, [
        Reported("spike", "uniform", "negative", -0.081, -7.75),
        Reported("visible", "uniform", "negative", -0.050,
                 note="the sum of visible - all_turns, which is concentration, and all_turns - "
                 "uniform, which is the weight that uniform gives to long episodes"),
        Reported("visible_shuffled", "uniform", "negative", -0.036, -2.34),
        Reported("all_calls", "uniform", None, -0.023, -2.21),
        Reported("all_turns", "uniform", "negative", -0.033, -3.08),
        Reported("visible_2x", "uniform", "negative", -0.024, -2.70),
        Reported("spike", "all_turns", "negative", -0.048, -7.84),
        Reported("visible", "all_turns", "negative", -0.017, -1.76),
        Reported("all_calls", "all_turns", "no_difference", 0.010, None, (-0.007, 0.027)),
        Reported("visible", "spike", "positive", 0.031, 3.12),
        Reported("all_calls", "visible", "positive", 0.027, 3.05),
    ]),
    "reward_to_go": Comparison("Appendix G", _QWEN, "success", 5, [
        Reported("reward_to_go", "all_turns", "no_difference", 0.025, None, (-0.019, 0.069)),
        Reported("reward_to_go", "visible", "positive", 0.045, None, (0.003, 0.087)),
    ]),
}
# fmt: on
