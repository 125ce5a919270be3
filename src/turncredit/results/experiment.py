"""Gather each experiment's held-out scores and training diagnostics from the cached outputs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any, Generic, TypeVar, get_args

from pydantic import BaseModel, Field

from turncredit.credit.profile import mean_of
from turncredit.density.measures import Measures
from turncredit.density.storage import MEASURES_FILE, read_measures
from turncredit.episodes.storage import EPISODES_FILE, read_outcomes
from turncredit.results.csv_file import Cells
from turncredit.results.flaws import flaws_of
from turncredit.settings.claims import Metric
from turncredit.settings.description import Described
from turncredit.settings.evaluations import BASE, greedy
from turncredit.statistics.contrast import ArmScores, Pairs, pair
from turncredit.training.diagnostics import read_diagnostics
from turncredit.wording import counted

METRICS: tuple[Metric, ...] = get_args(Metric)
TaskScores = dict[Metric, dict[str, float]]  # metric → task → the mean of its episodes

Tables = dict[str, Callable[[], str]]  # by file name: its text, on demand, as an audit needs one
TABLE_FORMAT = 2  # of every target's tables. A record that names none has version 1
_EVALUATED_ON = {"training": " on which the update trained", "pilot": " set aside for the pilot"}


@dataclass(frozen=True)
class Results:
    """One experiment's held-out scores and training diagnostics (such as KL), by arm and seed."""

    scale: str
    name: str
    policy: str
    seeds: list[str]
    arms: list[str]  # without the base
    scores: Mapping[tuple[Metric, str], ArmScores]  # by metric and arm, the base included
    training: Mapping[tuple[str, str], Mapping[str, Any]]  # by arm and seed
    aggregation: str
    no_progress: Mapping[str, str]  # by arm: its rule for an episode with no turn to credit
    benchmark: str = "retail"
    generated: bool = True  # our requests, and not the benchmark's own tasks
    evidence: str = "stand-in"
    stands_in_for: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    warm_starts: Mapping[str, str] = field(default_factory=dict)  # each seed's model, if several
    lr_scales: Mapping[str, float] = field(default_factory=dict)  # by arm

    @property
    def origin(self) -> dict[str, str]:
        """The experiment's scale, name and policy, as cells for each of its rows in a table."""
        return {"scale": self.scale, "experiment": self.name, "policy": self.policy}

    @cached_property
    def context(self) -> dict[str, str]:
        """Table cells that describe this experiment: its name, policy, benchmark and preset.

        The cell `evidence` is "replication" on the paper's own models, and otherwise "stand-in".
        """
        return {"setting": self.setting, "evidence": self.evidence, **self.origin}

    @property
    def setting(self) -> str:
        """The experiment's benchmark, tasks, policy and scale, in words."""
        tasks = "generated requests" if self.generated else "the benchmark's own tasks"
        tasks += _EVALUATED_ON.get(self.settings.get("evaluate_on", ""), "")
        if only := self.settings.get("requests", {}).get("only_write"):
            tasks += f" for {only} alone"
        setting = f"{self.benchmark}, {tasks}, {self.policy}, scale {self.scale}"
        return f"{setting}, in place of {self.stands_in_for}" if self.stands_in_for else setting

    @property
    def short_policy(self) -> str:
        """The base policy in a few words, such as `8 tiny models with planted mistakes`."""
        if not (miniature := self.settings.get("miniature")):
            return self.policy.partition(",")[0] + (", fine-tuned" if self.has_warm_start else "")
        models = counted(len({*self.warm_starts.values()}) or 1, "tiny model")
        return f"{models} with {'planted' if miniature['error_rate'] else 'no planted'} mistakes"

    @property
    def errors_at(self) -> str | None:
        """Where mistakes were planted in the demonstrations that the base policy imitated."""
        warm_start = self.settings.get("miniature") or self.settings.get("warm_start") or {}
        return warm_start.get("errors_at")

    @property
    def has_warm_start(self) -> bool:
        """Whether we trained the base policy ourselves, by imitation."""
        return any(map(self.settings.get, ("miniature", "warm_start", "fine_tuning")))

    @property
    def is_fine_tuned(self) -> bool:
        """Whether the base policy was fine-tuned on the benchmark's own solutions."""
        return bool(self.settings.get("fine_tuning"))

    def per_seed(self, metric: Metric, arm: str) -> dict[str, float]:
        """Give an arm's mean score on each seed, without the seeds on which its update diverged."""
        by_seed = self.scores[metric, arm].items()
        return {seed: fmean(tasks.values()) for seed, tasks in by_seed if tasks}

    def per_unit(self, by_seed: Mapping[str, float]) -> dict[str, float]:
        """Turn a value for each seed into one for each independent sample, for a t test.

        Seeds that start from the same one of several base models are not independent, so their
        values are averaged under that model's name. With a single base model, each seed keeps its
        value.
        """
        values = defaultdict(list)
        for seed, value in by_seed.items():
            values[self.warm_starts.get(seed, seed)].append(value)
        return {unit: fmean(of_unit) for unit, of_unit in values.items()}

    def paired(self, metric: Metric, arm: str, against: str, seeds: Sequence[str] = ()) -> Pairs:
        """Pair two arms' scores by seed and task, as `arm` − `against`, on these seeds or all."""
        sides = (self.scores[metric, arm], self.scores[metric, against])
        return pair(*({seed: side[seed] for seed in seeds or self.seeds} for side in sides))

    def greedy_mean(self, metric: Metric, arm: str, seeds: Sequence[str]) -> float | None:
        """Average an arm's score under greedy decoding over these seeds' models, or give None."""
        if (metric, greedy(arm)) not in self.scores:
            return None
        by_unit = self.per_unit(self.per_seed(metric, greedy(arm)))
        units = {self.warm_starts[seed] for seed in seeds} if self.warm_starts else by_unit
        scores = [score for unit, score in by_unit.items() if unit in units]
        return mean_of(scores)

    def learning_rate(self, arm: str | None = None) -> float | None:
        """Give the learning rate of an arm, or without one the experiment's. The base has none."""
        if arm == BASE or "update" not in self.settings:
            return None
        rate: float = self.settings["update"]["learning_rate"] * self.settings.get("lr_scale", 1)
        return rate * self.lr_scales.get(arm or "", 1)

    def without_signal(self, arm: str) -> str | None:
        """Say why none of an arm's updates had a gradient, or give None if one of them had."""
        runs = [self.training[arm, seed] for seed in self.seeds] if arm != BASE else []
        if not runs or any(run["diverged"] or any(run["gradient_norms"]) for run in runs):
            return None
        if any(run["groups_with_variance"] for run in runs):
            return f"every gradient of {arm} was zero, so it is the base policy"
        is_zero = not any(self.per_seed("support", BASE).values())
        rewards = "was zero" if is_zero else "equalled the others of its task"
        return f"every reward {rewards}, so no update had a gradient, and the arms are the base"

    def mean_report(self, figure: str, arm: str, seeds: Sequence[str] = ()) -> float | None:
        """Average a figure that an arm's updates report, such as `kl`, over these seeds or all.

        The base has no updates, and a diverged update may lack the figure. With no value at all,
        the result is None.
        """
        trained = [] if arm == BASE else seeds or self.seeds
        return mean_of(self.training[arm, seed][figure] for seed in trained)

    def flaw(self, arms: Sequence[str], seeds: Sequence[str]) -> str | None:
        """Name a training fault that makes these arms' scores unfit to compare, or return None.

        For example, no update had a gradient, or low-precision rounding erased most of an update.
        """
        reports = {a: [self.training[a, seed] for seed in seeds] for a in arms if a != BASE}
        # On vLLM such arms still differ, by chance.
        if {report.get("kl") for arm in reports for report in reports[arm]} == {0}:
            return "no update had a gradient, so the arms are all the base policy"
        precision = self.settings.get("precision", "float32")
        flaws = (flaw for arm in reports for flaw in flaws_of(arm, reports[arm], precision))
        return next(flaws, None)

    def no_progress_rules_used(self, arms: Iterable[str]) -> list[str]:
        """List the rules that these arms fell back on for episodes in which no turn earned credit.

        A rule says where such an episode's advantage goes: over all turns (`spread`), to the `last`
        turn, or nowhere (`drop`).
        """
        used = {arm for (arm, _), run in self.training.items() if run["no_progress_episodes"]}
        return list(dict.fromkeys(self.no_progress[arm] for arm in arms if arm in used))

    def share_of_rollouts(self, count: str) -> float:
        """Divide a training counter, such as `overlong_episodes`, by the number of episodes.

        Both are summed over all arms and seeds.
        """
        runs = self.training.values()
        return float(sum(run[count] for run in runs) / sum(run["episodes"] for run in runs))


def task_scores_in(evaluation: Path) -> TaskScores:
    """Read an evaluation's folder, and give each task's mean score under each metric."""
    by_task = defaultdict(list)
    for outcome in read_outcomes(evaluation / EPISODES_FILE):
        by_task[outcome["task_id"]].append(outcome)
    return {
        metric: {
            task: fmean(float(outcome[metric]) for outcome in outcomes)
            for task, outcomes in by_task.items()
            if metric == "success" or outcomes[0]["gradable"]
        }
        for metric in METRICS
    }


class TargetSettings(BaseModel):
    """The settings that all result tables need: the config preset's name, and the experiments.

    They are stored with the results, so a field that a release adds needs a default, or earlier
    results could not be checked. Ordered mappings are kept as lists of pairs, since the cache's
    hash ignores the order of a dict.
    """

    scale: str
    table_format: int = TABLE_FORMAT
    experiments: list[tuple[str, Described]] = Field(default=[])


S = TypeVar("S", bound=TargetSettings, covariant=True)


@dataclass(frozen=True)
class Run(Generic[S]):
    """The settings and input folders from which a set of result tables and figures is computed.

    `turncredit audit`, which recomputes stored results to check them, replaces the two functions
    that read the folders, so that it can work from an archive.
    """

    settings: S
    inputs: Mapping[str, Path]
    scores_in: Callable[[Path], TaskScores] = task_scores_in
    measures_in: Callable[[Path], Sequence[Measures]] = lambda f: read_measures(f / MEASURES_FILE)
    row: Cells | None = None  # the one stored row that an audit wants, so others may be skipped

    @property
    def only(self) -> str | None:
        """The id of the one table row to recompute in checking a stored result. None means all."""
        return self.row.get("id") if self.row else None

    @cached_property
    def experiments(self) -> dict[str, Results]:
        """The results of each experiment in the settings, by name."""
        scores_in = cache(self.scores_in)  # experiments share evaluations
        described = dict(self.settings.experiments)
        return {name: self._gather(name, described[name], scores_in) for name in described}

    def _gather(
        self, name: str, experiment: Described, scores_in: Callable[[Path], TaskScores]
    ) -> Results:
        seeds, arms = [str(seed) for seed in experiment.seeds], experiment.arms
        scores: dict[tuple[Metric, str], dict[str, dict[str, float]]] = defaultdict(dict)
        evaluated = list(product((BASE, *arms), seeds))
        decoded = [(greedy(arm), seed) for arm, seed in evaluated]
        evaluated += ((a, s) for a, s in decoded if f"evaluate/{name}/{a}/{s}" in self.inputs)
        for arm, seed in evaluated:
            for metric, tasks in scores_in(self.inputs[f"evaluate/{name}/{arm}/{seed}"]).items():
                scores[metric, arm][seed] = tasks
        training = {}
        for arm, seed in product(arms, seeds):
            evaluation = self.inputs[f"evaluate/{name}/{arm}/{seed}"]
            # The evaluation of a whole run's checkpoint holds the report of its update itself.
            update = self.inputs.get(f"train/{name}/{arm}/{seed}", evaluation)
            training[arm, seed] = read_diagnostics(update, evaluation)
        return Results(
            scale=self.settings.scale,
            name=name,
            policy=experiment.policy,
            seeds=seeds,
            arms=arms,
            scores=dict(scores),
            training=training,
            aggregation=experiment.settings["update"]["aggregation"],
            no_progress=experiment.no_progress,
            benchmark=experiment.benchmark,
            generated=experiment.generated,
            evidence=experiment.settings["evidence"],
            stands_in_for=experiment.stands_in_for,
            settings=experiment.settings,
            warm_starts=experiment.warm_starts,
            lr_scales={arm: given["lr_scale"] for arm, given in experiment.arm_settings.items()},
        )
