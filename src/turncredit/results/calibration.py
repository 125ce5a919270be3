"""How often our verdicts on predictions are wrong: `python -m turncredit.results.calibration`.

Each simulated study has a known truth, and is judged by the code that judges a real one.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

import numpy as np

from turncredit.results.claims import blind_spot
from turncredit.results.contrasts import judge, of_task_scores
from turncredit.results.experiment import Results
from turncredit.seeding import generator_for
from turncredit.settings.claims import ContrastRow, Metric
from turncredit.settings.evaluations import BASE
from turncredit.statistics.contrast import ArmScores
from turncredit.statistics.inference import Verdict

MARGIN = 0.025  # a quarter of the usual gain
_GAIN = 4 * MARGIN
_SEEDS_A_MODEL = 2
_REPORT = {"episodes": 1, "overlong_episodes": 0}
SUPPORTED, CONTRADICTED = Verdict.SUPPORTED, Verdict.CONTRADICTED


@dataclass(frozen=True)
class Truth:
    """A scenario with known true effects, simulated to see how often our verdicts are wrong.

    `predicts` says that the arm `a` beats uniform credit, or ties with it. `gains` are the arms'
    true gains over the base policy, and `wrong` the verdicts that would therefore be errors.
    """

    predicts: Literal["positive", "no_difference"]
    gains: Mapping[str, float]
    wrong: tuple[Verdict, ...]
    parent: Mapping[str, float] = field(default_factory=dict)  # its gains, for a null setting


def _learning(gap: float) -> dict[str, float]:
    return {"uniform": _GAIN, "a": _GAIN + gap}


_IDLE, _EITHER = {"uniform": 0.0, "a": 0.0}, (SUPPORTED, CONTRADICTED)
TRUTHS = {
    "a direction, with no gap": Truth("positive", _learning(0), (SUPPORTED,)),
    "a direction, with a gap of the margin": Truth("positive", _learning(MARGIN), (CONTRADICTED,)),
    "no difference, with no gap": Truth("no_difference", _learning(0), (CONTRADICTED,)),
    "no difference, with a gap of the margin": Truth(
        "no_difference", _learning(MARGIN), (SUPPORTED,)
    ),
    "a null setting, with no gap": Truth(
        "no_difference", _IDLE, (CONTRADICTED,), _learning(-_GAIN)
    ),
    "a null setting, with a gap of the margin": Truth(
        "no_difference", {"uniform": MARGIN, "a": 0.0}, (SUPPORTED,), _learning(-_GAIN)
    ),
    "a null setting, whose parent learns but has no gap": Truth(
        "no_difference", _IDLE, _EITHER, _learning(0)
    ),
    "a null setting, with arms that learn nothing": Truth("no_difference", _IDLE, _EITHER, _IDLE),
    "a direction, with arms that learn nothing": Truth("positive", _IDLE, _EITHER),
    "no difference, with arms that learn nothing": Truth("no_difference", _IDLE, _EITHER),
}
# The standard deviation of an arm's gain over models, in margins. Small ones put nearly every
# interval within the margin, and large ones none.
NOISES = (0.1, 0.5, 1.0, 2.0)


def verdict_shares(truth: Truth, models: int, noise: float, studies: int) -> dict[Verdict, float]:
    """Simulate studies with a known truth, and give the share of them that gets each verdict.

    Each study has `models` base models. `noise` is the standard deviation of an arm's gain over
    models, in units of `MARGIN`, the gap that counts as no difference.
    """
    rng, counts = generator_for("verdicts", models, str(noise)), Counter[Verdict]()
    claim = ContrastRow(
        claim=1,
        experiment="simulated",
        arm="a",
        against="uniform",
        metric="success",
        predicts=truth.predicts,
        weakened_from="parent" if truth.parent else None,
    )
    for _ in range(studies):
        study = {"simulated": simulated(truth.gains, models, noise * MARGIN, rng)}
        if truth.parent:
            study["parent"] = simulated(truth.parent, models, noise * MARGIN, rng)
        contrast = of_task_scores(study["simulated"], "success", "a", "uniform")
        unseen = partial(blind_spot, claim, study)
        counts[judge(contrast, truth.predicts, MARGIN, blind_spot=unseen)[0]] += 1
    return {verdict: counts[verdict] / studies for verdict in Verdict}


def simulated(
    gains: Mapping[str, float], models: int, spread: float, rng: np.random.Generator
) -> Results:
    """Simulate one experiment's scores, given each arm's true gain over the base policy.

    `spread` is the standard deviation of a gain over models. A model's seeds share half of its
    variance.
    """
    seeds = [str(seed) for seed in range(models * _SEEDS_A_MODEL)]
    scores: dict[tuple[Metric, str], ArmScores] = {}
    for arm, gain in {BASE: 0.0, **gains}.items():
        shared = np.tile(rng.normal(0, spread / np.sqrt(2), models), _SEEDS_A_MODEL)
        values = (
            0.4 + gain + shared + rng.normal(0, spread * np.sqrt(_SEEDS_A_MODEL / 2), len(seeds))
        )
        scores["success", arm] = {s: {"task": v} for s, v in zip(seeds, values, strict=True)}
    return Results(
        scale="simulated",
        name="simulated",
        policy="",
        seeds=seeds,
        arms=list(gains),
        scores=scores,
        training={(arm, seed): _REPORT for arm in gains for seed in seeds},
        aggregation="turn",
        no_progress={},
        warm_starts={seed: f"model-{int(seed) % models}" for seed in seeds},
    )


if __name__ == "__main__":
    print("claim and truth", "wrong verdict", "worst share", sep="\t")
    for name, truth in TRUTHS.items():
        found = [verdict_shares(truth, m, noise, 4000) for m in (8, 12) for noise in NOISES]
        for wrong in dict.fromkeys([*((verdict,) for verdict in truth.wrong), truth.wrong]):
            worst = max(sum(shares[verdict] for verdict in wrong) for shares in found)
            print(name, " or ".join(wrong), f"{worst:.1%}", sep="\t", flush=True)
