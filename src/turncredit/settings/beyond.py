"""The experiments that go beyond the paper, and the controls that a tested scheme is given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field

from turncredit.section import BatchShape, Count, Positive, Share
from turncredit.settings.arms import Arm
from turncredit.settings.claims import Metric
from turncredit.settings.experiment import Experiment


class BeyondExperiment(Experiment):
    """An experiment that the paper does not have, declared under `beyond` in config/."""

    metric: Metric | None = None
    """The score on which arms are compared: the partial-credit score `support`, or official
    `success`. With null, `success` on BFCL and `support` elsewhere."""

    @property
    def primary_metric(self) -> Metric:
        """The score on which arms are compared: `metric`, or else the benchmark's usual one."""
        return self.metric or self.spec.metric


class SchemeTest(BeyondExperiment):
    """An experiment that tests credit schemes against uniform credit and their own shuffles.

    It tests those that `arms` names, where `all` means the user's own schemes. Use `trial` while
    you develop a scheme. `confirmation` is the same test, made once on fresh seeds and tasks.
    """

    # `load_study` sets this on the trial, to the last set on which any scheme is confirmed.
    _reserved_set: int = 0

    @property
    def last_avoided_set(self) -> int:
        """The index of the last held-out task set that must be kept out of training.

        Held-out tasks come in disjoint sets 0, 1, 2, ... A trial of a credit scheme also keeps out
        the sets that are reserved for its final test.
        """
        return max(self.held_out_set, self._reserved_set)


class Leaderboard(SchemeTest):
    """An experiment that ranks credit schemes by held-out score, after updates of equal KL.

    Matching the KL keeps a scheme from winning by a larger step alone. It ranks those in `arms` and
    the user's own. Its settings, seeds and tasks default to those of `beyond.confirmation`.
    """

    lr_scales: Annotated[list[Positive], Field(max_length=8)] = Field([0.5, 1, 2])
    """The multiples of its learning rate at which each arm is trained, to compare all at one KL."""


class Fidelity(BeyondExperiment):
    """An experiment that compares each credit scheme's gradient with the true policy gradient.

    The schemes in `arms` are also trained, to see whether a better gradient gives a larger gain.
    There `all` means every built-in arm that applies to the benchmark. The user's own schemes have
    their gradients compared, but are not trained.
    """

    scoring_tasks: Annotated[Count, Field(ge=16)] = 512
    """How many tasks each scheme's gradient is computed on."""
    true_tasks: Annotated[Count, Field(ge=16)] = 1024
    """How many other tasks the true gradient is estimated on."""


CURVES_CLAIM = "beyond/curves"  # the id under which the predictions about whole runs are registered
# By the id of their row in results/curves_summary.csv: the predicted sign, and what it means. The
# second and the third carry the paper's claim, that coverage matters, from one update to a run.
CURVES_PREDICTIONS = {
    "uniform/final": ("positive", "A run with uniform credit beats the base"),
    "visible/final": ("negative", "Concentration's loss to uniform lasts to the end of a run"),
    "visible_shuffled/final": ("negative", "The shuffle does not catch up with uniform"),
    "ranking": ("positive", "The ranking after one update predicts the final ranking"),
}


class Curves(BeyondExperiment):
    """An experiment that compares credit schemes over training runs of many on-policy updates.

    It trains `uniform` (plain GRPO), the user's own schemes and those in `arms`. Each also makes a
    single update as in the paper, with the settings `rollouts` and `update.learning_rate`, to see
    whether that predicts how the runs end.
    """

    updates: Count = 40
    """How many updates each run makes."""
    evaluate_every: Count = 5
    """How many updates lie between checkpoints. A run is also evaluated at its start and end."""
    batch: BatchShape | None = None
    """The size of each update's batch in a run. With null, it is that of `rollouts`."""
    learning_rate: Positive | None = None
    """The learning rate of a run. With null, it is `update.learning_rate`."""
    learning_rates: dict[str, Positive] = Field({})
    """The tuned learning rate of each of these arms, in place of `learning_rate`."""
    pilot_rate: Positive | None = None
    """For tuning: run every arm at this learning rate, on seeds, models and tasks that are never
    reported."""

    def run_rate(self, name: str, arm: Arm) -> float:
        """Return the learning rate for this arm's run of many updates, after `lr_scale`."""
        usual = self.learning_rate or self.update.learning_rate
        rate = self.pilot_rate or self.learning_rates.get(name, usual)
        return rate * self.lr_scale * arm.lr_scale

    def named_arms(self, declared: Mapping[str, Arm]) -> dict[str, Arm]:
        """Return the arms that this learning-curve experiment lists, with plain GRPO added.

        They are `uniform` and those in `arms`, or by default all that are not optional. A
        pre-registered prediction covers only these. `declared` has all the arms of arms.yaml, by
        name.
        """
        names = self.arms or [name for name, arm in declared.items() if not arm.optional]
        return {"uniform": Arm("support", "uniform")} | {name: declared[name] for name in names}


_Shares = Annotated[list[Share], Field(min_length=2)]
_Exposures = Annotated[list[Literal["random", "first", "last"]], Field(min_length=1)]


class OracleSweep(BeyondExperiment):
    """An experiment on how much a verifier must see before per-turn credit beats uniform credit.

    An oracle marks a growing share of the calls in a task's correct solution (its gold calls) as
    done rightly or wrongly, and an arm credits the turns that attempted them. That share plays the
    part of the paper's V_d.
    """

    shares: _Shares = Field([0, 0.25, 0.5, 0.75, 1])
    """The shares of a task's correct calls that the oracle grades. Each gets an arm."""
    exposures: _Exposures = Field(["random", "first", "last"])
    """Which of a task's correct calls the oracle grades: `random` ones, the `first` or the `last`.
    Each choice is a sweep of its own."""


class ErrorSweep(BeyondExperiment):
    """An experiment on whether it matters for per-turn credit where the base policy errs.

    The tiny base models imitate a script with planted mistakes. The sweep moves those mistakes from
    the calls that change state (writes) to the calls that only look things up (reads).
    """

    shares: _Shares = Field([0, 0.25, 0.5, 0.75, 1])
    """The shares of the planted mistakes to put at the reads, as values of `miniature.reads_share`.
    Each has base models of its own."""
    predicts: Literal["positive", "negative"] = "negative"
    """Whether `visible` − `uniform` should rise (`positive`) or fall (`negative`) as the mistakes
    move to the reads. The arm `visible` credits the writes alone."""
    predicts_at_reads: Literal["positive", "negative"] = "positive"
    """The predicted sign, at the highest share, of the score of `visible_shuffled` (the writes'
    credit on random turns) minus that of `visible`."""

    @property
    def predictions(self) -> dict[str, str]:
        """The predicted signs of two effects, by the ids of their rows in error_sweep.csv.

        The sweep moves the base policy's mistakes to read-only tool calls. The effects are the
        trend in per-turn credit's lead as they move, and shuffled minus per-turn credit at the
        sweep's last point.
        """
        at_reads = f"shuffled_vs_per_turn_bfcl/reads_{100 * max(self.shares):g}"
        return {"bfcl_per_turn/slope": self.predicts, at_reads: self.predicts_at_reads}

    def levels(self) -> dict[float, "ErrorSweep"]:
        """Expand the sweep into an experiment for each of `shares`, with its own base models.

        The value is the fraction of the mistakes in those models' training demonstrations that are
        placed at read-only tool calls, and not at calls that change state.
        """
        assert self.miniature is not None
        levels, count = {}, self.warm_starts.count if self.warm_starts else 1
        for index, share in enumerate(sorted(set(self.shares))):
            seed = self.miniature.seed + index * count
            miniature = self.miniature.model_copy(update={"reads_share": share, "seed": seed})
            levels[share] = self.model_copy(update={"miniature": miniature})
        return levels


Beyond = SchemeTest | Fidelity | Curves | OracleSweep | ErrorSweep

KINDS: dict[str, type[Beyond]] = {
    "trial": SchemeTest,
    "confirmation": SchemeTest,
    "leaderboard": Leaderboard,
    "fidelity": Fidelity,
    "curves": Curves,
    "oracle_sweep": OracleSweep,
    "error_sweep": ErrorSweep,
}


@dataclass(frozen=True)
class Tested:
    """The credit schemes that an experiment tests, with the control arms of each."""

    arms: dict[str, Arm]
    """The schemes and their controls, by name."""
    controls: dict[str, dict[str, str]]
    """For each scheme, the names of its three control arms, by their roles: `uniform`, `all_turns`
    (its credit spread evenly) and `shuffled` (its credit on random turns)."""


BASELINES = {"terminal": "uniform", "turn_rewards": "per_user_turn"}  # the scheme to beat, by track


def with_controls(
    arms: Mapping[str, Arm], schemes: Mapping[str, Arm], by_track: bool = False
) -> Tested:
    """Return the credit schemes to test, each with the three control arms that it is compared with.

    The controls are `uniform` (plain GRPO), `all_turns` (the scheme's credit spread evenly over
    turns) and `shuffled` (its credit on random turns). A control that equals one of the configured
    `arms` reuses that arm's name. With `by_track`, a scheme that reads per-turn rewards is compared
    with a baseline that reads them too, `per_user_turn`, in place of `uniform`.
    """
    tested = Tested({}, {})
    for name, arm in schemes.items():
        tested.arms[name], tested.controls[name] = arm, {}
        baseline = BASELINES[arm.sees] if by_track else "uniform"
        for role, control in _controls_of(arm, baseline).items():
            # An arm that is declared already keeps its name, and so its artifacts.
            known = {name: arm, **arms, **schemes, **tested.arms}
            equal = (n for n, other in known.items() if other == control)
            label = tested.controls[name][role] = next(equal, f"{name}-{role}")
            tested.arms[label] = control
    return tested


def is_baseline(arm: Arm) -> bool:
    """Whether the arm is one that other credit schemes are measured against, such as `uniform`."""
    return arm.credits_evenly or arm.scheme in BASELINES.values()


def _controls_of(arm: Arm, baseline: str) -> dict[str, Arm]:
    """Return the three control arms against which an arm's credit scheme is tested.

    They are `uniform`, which uses the scheme `baseline`; `all_turns`, the arm's credit spread
    evenly over turns; and `shuffled`, its credit on random turns.
    """
    uniform = Arm(arm.reward, baseline, arm.lr_scale)
    if arm.credits_evenly:  # such a baseline's own aggregation is what is being tested
        return {"uniform": uniform, "all_turns": arm, "shuffled": arm}
    uniform = replace(uniform, aggregation=arm.aggregation)
    flattened = replace(arm, controls=(*arm.controls, "flatten"))
    return {"uniform": uniform, "all_turns": flattened, "shuffled": arm.shuffled()}
