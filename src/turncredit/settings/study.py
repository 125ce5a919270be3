"""Read and check all of config/, so that a wrong setting stops the run before any job."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from turncredit.benchmarks.catalogue import BenchmarkName, Wheel, pinned_wheel
from turncredit.errors import InputError
from turncredit.section import Count, Index, Name, Section, Text, one_or_more
from turncredit.settings.arms import Arm, read_arms
from turncredit.settings.beyond import BASELINES, KINDS, Beyond, SchemeTest, Tested, with_controls
from turncredit.settings.claims import Claims, Metric, QuantityRow, read_claims
from turncredit.settings.experiment import Experiment, check_experiment
from turncredit.settings.layers import (
    Layer,
    blame,
    command_line_layer,
    read_layer,
    require_known,
    validate,
)
from turncredit.settings.model import ModelSettings
from turncredit.settings.public_logs import LIST_FILE, PublicLog, Supply, read_public_logs
from turncredit.settings.retired import without_retired_keys
from turncredit.settings.synthetic import Sweep, read_synthetic
from turncredit.user_code import is_user_file

E = TypeVar("E", bound=Experiment)
Entry = tuple[str, str]  # where an experiment is declared: `experiments` or `beyond`, and its name


class LogSettings(Section):
    """A user's own logs of agent episodes, in which to measure verifier density.

    That density is the share of an episode's steps that the verifier's score responds to. The
    results add rows to Tables 2 and 6. A bare path is short for `{paths: PATH}`. The last five keys
    say how to read rollouts that an RL trainer saved, as the same options of `turncredit vd` do.
    With null, each is detected from the log.
    """

    paths: Annotated[list[Text], BeforeValidator(one_or_more), Field(min_length=1)]
    """The files or folders to read."""
    policy: str | None = None
    """The name of the model that played the episodes. With null, the logs' own name for it."""
    credit: str | None = None
    """Who made the logs, to be credited in the tables."""
    scores: Literal["cumulative", "per_turn"] | None = None
    """Whether the turns' scores are running totals (`cumulative`) or increments (`per_turn`)."""
    fields: dict[str, str] | None = None
    """The log's own key for each field that has an unusual name, such as `{reward: score}`."""
    success_at: float | None = None
    """The least reward at which an episode counts as a success."""
    scores_per: Literal["turn", "calling_turn", "call"] | None = None
    """Whether a list of scores has an entry for each `turn`, `calling_turn` or `call`."""
    rows: Literal["episodes", "steps"] | None = None
    """Whether the log's rows are whole `episodes`, or `steps` of longer ones."""

    @model_validator(mode="before")
    @classmethod
    def _paths_alone(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"paths": given}


class StatisticsSettings(Section):
    """The resampling behind the tables' bootstrap intervals."""

    bootstrap_draws: Annotated[Count, Field(le=1_000_000)]
    """How many resamples each bootstrap interval rests on."""
    seed: Index
    """The random seed of the resampling."""


class RunSettings(Section):
    """The settings that hold for a whole run, and that no experiment can override."""

    format: Annotated[Count, Field(le=1)]
    """The version of the format of `config/`."""
    scale: Name
    """The file in `scales/` that is laid over `config.yaml`. It chooses the policies and seeds."""
    device: Literal["cpu", "cuda"]
    """Where sampling and updates run: `cpu` or `cuda`. The supervised training of a base policy
    always uses the CPU."""
    gpus: list[Annotated[str, BeforeValidator(str)]] | None
    """The ids of the GPUs to use. With null, all that are visible."""
    job_memory_mb: Count
    """The memory that a job asks of a cluster, if it loads a model."""
    job_cores: Count
    """The cores that a job asks of a cluster, if it loads a model."""
    job_minutes: Count
    """The time that a job asks of a cluster, if it loads a model."""
    tau2: Wheel
    """The release of τ²-bench."""
    bfcl: Wheel
    """The release of BFCL V3."""
    bfcl_v4: Wheel = pinned_wheel("bfcl_v4")
    """The release of BFCL V4, which is used only to replay logs."""
    references: list[BenchmarkName] = Field(["retail", "airline", "telecom", "bfcl"])
    """The benchmarks whose own solutions are replayed, to measure V_d: the share of a task's steps
    whose effect the verifier sees."""
    logs: dict[Name, LogSettings] = Field({})
    """Your own result files to measure, by a name of your choice."""
    public_logs: Supply = Supply()
    """Where the logs that `public_logs.yaml` lists come from."""
    models: dict[Name, ModelSettings]
    """The pretrained models, by the names that `model` and `user.model` use."""
    only: Annotated[list[str] | None, BeforeValidator(one_or_more)]
    """The experiments to run, or null for all. The others' rows say `not run`, and their cached
    outputs stay in `data/`."""
    statistics: StatisticsSettings
    """The resampling behind the bootstrap intervals."""
    experiments: dict[Name, Any]
    """The experiments by name, each with the keys in which it differs from the general ones."""
    synthetic: dict[str, Any] | None = None
    """The two sweeps of the paper's synthetic environment. With null, they are not run."""
    beyond: dict[str, Any] = Field({})
    """The experiments that go beyond the paper. Each makes `results/NAME.csv`."""


@dataclass(frozen=True)
class Study:
    """All the settings in config/ and `--config`, checked, for one preset such as `laptop`."""

    run: RunSettings
    experiments: dict[str, Experiment]
    """The experiments that will run: those not skipped, and named by `only` if that is set."""
    arms: dict[str, Arm]
    claims: Claims
    margins: dict[str, dict[Metric, float]]
    """By experiment and metric, the largest gap that counts as no difference, from claims.yaml."""
    synthetic: dict[str, Sweep]
    """The synthetic sweeps, by `chain_length/CONDITION` or `exposure/CONDITION`."""
    beyond: dict[str, Beyond]
    public_logs: dict[str, dict[str, PublicLog]]
    """The public logs, by benchmark and then by name."""
    ancestry: dict[str, dict[str, Experiment]]
    """Each experiment, and then those that it extends, even where `only` leaves them out."""

    @property
    def has_pilot_margins(self) -> bool:
        """Whether the gaps that count as no difference are set by a tuning run, not by hand."""
        return self.claims.margins.get(self.run.scale, {}) is None

    def arms_of(self, experiment: str) -> dict[str, Arm]:
        """Return the arms that the experiment with this name trains, by their names."""
        return self.arms_in(self.experiments[experiment])

    def arms_in(self, experiment: Experiment) -> dict[str, Arm]:
        """Return the arms that an experiment lists, or for `arms: all`, those not `optional`."""
        usual = (name for name, arm in self.arms.items() if not arm.optional)
        return {name: self.arms[name] for name in experiment.arms or usual}

    def tested_in(self, target: str) -> Tested:
        """Return the credit schemes that an extra experiment tests, with their control arms.

        `target` names the experiment. `trial` (an exploratory test) and `confirmation` (the final
        one) test the arms that they list, or by default the user's own: those with a scheme file or
        a hyperparameter sweep. `leaderboard` ranks both kinds, and the baselines `uniform` and
        `per_user_turn`.
        """
        listed = {name: self.arms[name] for name in self.beyond[target].arms or []}
        users = {
            name: arm
            for name, arm in self.arms.items()
            if (is_user_file(arm.scheme) or arm.sweep) and not arm.controls
        }
        if target == "leaderboard":
            baselines = {name: Arm("support", name) for name in BASELINES.values()}
            return with_controls(self.arms, baselines | listed | users, by_track=True)
        schemes = listed or users
        if target == "trial":
            schemes = {n: a for name, arm in schemes.items() for n, a in arm.variants(name).items()}
        return with_controls(self.arms, schemes)

    @property
    def main_experiments(self) -> dict[str, Experiment]:
        """The experiments behind the main results, Table 2: those not marked `supplementary`.

        If `only` is set, or all are supplementary, these are all of the experiments that run.
        """
        main = {name: e for name, e in self.experiments.items() if not e.supplementary}
        return main if main and not self.run.only else self.experiments

    @property
    def fine_tuned(self) -> str | None:
        """The name of the first main experiment that tests a fine-tuned base model, or None."""
        main = self.main_experiments.items()
        return next((n for n, e in main if e.fine_tuning and e.evaluate_on != "training"), None)


def load_study(folder: Path, overrides: Mapping[str, Any]) -> Study:
    """Read and check a config folder, with `overrides` from Snakemake's `--config`.

    The scale's file is laid over config.yaml, and the overrides over both. A wrong setting is an
    InputError that names its file and its key.
    """
    scales = sorted(path.stem for path in (folder / "scales").glob("*.yaml"))
    layers = _read_layers(folder, overrides, scales)
    run = validate(RunSettings, [layer.only(RunSettings.model_fields) for layer in layers])
    if not run.experiments:
        raise blame(layers, ["experiments"], "names no experiment")
    arms = read_arms(read_layer(folder / "arms.yaml"))

    resolver = _Resolver(layers, run, arms)
    declared = {n: resolver.resolve(Experiment, ("experiments", n)) for n in run.experiments}
    experiments = {name: experiment for name, experiment in declared.items() if experiment}
    if not experiments:
        raise blame(layers, ["experiments"], "all are skipped")
    claims_file = read_layer(folder / "claims.yaml")
    claims = read_claims(claims_file, run.scale, scales, declared, arms)
    for name in run.only or ():
        require_known(layers, ["only"], "experiment", name, experiments)
    experiments = {name: e for name, e in experiments.items() if not run.only or name in run.only}

    typed = claims.margins.get(run.scale) or {}
    margins, ancestry = {}, {}
    for name in experiments:
        line = [*resolver.ancestors(("experiments", name)), name]
        margins[name] = {metric: m for n in line for metric, m in typed.get(n, {}).items()}
        ancestry[name] = {n: ancestor for n in reversed(line) if (ancestor := declared[n])}

    sweeps = read_synthetic([layer.under("synthetic") for layer in layers]) if run.synthetic else {}
    public_logs, beyond = read_public_logs(folder), resolver.beyond()
    _settle_sources(claims, claims_file, experiments, public_logs)
    return Study(run, experiments, arms, claims, margins, sweeps, beyond, public_logs, ancestry)


def _read_layers(folder: Path, overrides: Mapping[str, Any], scales: Sequence[str]) -> list[Layer]:
    """Read config.yaml, any scale that the chosen one extends, that scale, and the overrides."""
    general, command_line = read_layer(folder / "config.yaml"), command_line_layer(overrides)
    name = overrides.get("scale", general.values.get("scale"))
    require_known([general, command_line], ["scale"], "scale", name, scales)
    scale = read_layer(folder / "scales" / f"{name}.yaml")
    if name == "reference":
        raise InputError(f"{scale.source}: results/reference/ is taken, so rename this scale")
    if "scale" in scale.values:
        raise blame([scale], ["scale"], "a scale is named by its file; remove this key")
    layers = [general, scale.without("extends"), command_line]
    if (parent := scale.values.get("extends")) is not None:
        require_known([scale], ["extends"], "scale", parent, scales)
        layers.insert(1, read_layer(folder / "scales" / f"{parent}.yaml"))
        if "extends" in layers[1].values:
            raise blame([scale], ["extends"], f"{parent} extends a scale itself, so name that one")

    layers = list(map(without_retired_keys, layers))
    known = [*Experiment.model_fields, *RunSettings.model_fields]
    for layer in layers:
        for key in layer.values:
            require_known([layer], [key], "key", key, known)
            if key in ("extends", "optional", "skip"):
                raise blame([layer], [key], "belongs under an experiment's name")
    return layers


@dataclass(frozen=True)
class _Resolver:
    """Merges the config files and the command line into each experiment's final settings.

    An experiment's own keys override those of the experiment that it `extends`, which override the
    top-level ones.
    """

    sources: Sequence[Layer]
    """config.yaml first, then the scale's files, and the command line last."""
    run: RunSettings
    arms: Collection[str]

    def resolve(self, schema: type[E], *entries: Entry) -> E | None:
        """Merge and validate one experiment's settings, or return None if it is not to run.

        `entries` are the config sections that declare it, such as ("experiments", "retail"), and
        later ones override earlier ones. It does not run if it has `skip`, or if it or one that it
        extends is `optional` and is named in neither the chosen preset's file nor the command line.
        """
        lineage = [*(("experiments", name) for name in self.ancestors(*entries)), *entries]
        general, *specific = (source.under("experiments") for source in self.sources)
        for name in (name for section, name in lineage if section == "experiments"):
            is_named = any(name in source.values for source in specific)
            if general.under(name).values.get("optional") is True and not is_named:
                return None
        # An experiment's own keys win over those of what it extends, and these over the general
        # ones of all the files. The command line is last.
        layers = []
        for sources in (self.sources[:-1], self.sources[-1:]):
            layers += [source.only(Experiment.model_fields) for source in sources]
            layers += [source.under(*entry) for entry in lineage for source in sources]
        if _last_given("skip", layers) is True:
            return None
        layers = list(map(without_retired_keys, layers))
        experiment = validate(schema, layers, home=self.sources[1])
        check_experiment(experiment, layers, self.arms, self.run.models, self.run.device)
        return experiment.model_copy(update={"seeds": experiment.seeds[: experiment.first_seeds]})

    def ancestors(self, *entries: Entry) -> list[str]:
        """List the experiments whose settings one inherits by `extends`, the most distant first.

        `entries` are the config sections that declare it, such as ("experiments", "retail").
        """
        visited, names = list(entries), list[str]()
        while True:
            layers = [source.under(*entry) for entry in entries for source in self.sources]
            parent = _last_given("extends", layers)
            if parent is None:
                return names
            require_known(layers, ["extends"], "experiment", parent, self.run.experiments)
            if ("experiments", parent) in visited:
                circle = " -> ".join(name for _, name in visited)
                raise blame(layers, ["extends"], f"leads in a circle: {circle}")
            entries = (("experiments", parent),)
            visited += entries
            names.insert(0, parent)

    def beyond(self) -> dict[str, Beyond]:
        """Return the final settings of our extra experiments, which the paper lacks, by name.

        They are declared in the config section `beyond`. Those that are set to be skipped are left
        out.
        """
        targets = {}
        for name in self.run.beyond:
            require_known(self.sources, ["beyond", name], "target", name, KINDS)
            # The leaderboard is the confirming run, with more arms.
            names = ("confirmation", name) if name == "leaderboard" else (name,)
            if target := self.resolve(KINDS[name], *(("beyond", n) for n in names)):
                targets[name] = target
        # An author must not see the confirming tasks, even in a trial's training batches.
        if isinstance(trial := targets.get("trial"), SchemeTest):
            tests = (target for target in targets.values() if isinstance(target, SchemeTest))
            trial._reserved_set = max(test.held_out_set for test in tests)
        return targets


def _last_given(key: str, layers: Sequence[Layer]) -> Any:
    """Return a setting's value from the last of these files' settings that has it, or None."""
    return next((layer.values[key] for layer in reversed(layers) if key in layer.values), None)


def _settle_sources(
    claims: Claims, file: Layer, experiments: Mapping[str, Experiment], logged: Collection[str]
) -> None:
    """Fill in `source: public_logs`, in place, on the predictions that default to published logs.

    `source` says on which episodes a prediction about the verifier is tested. It is pre-registered,
    so the default is written out. `logged` are the benchmarks that have published logs, and asking
    for those of another is an InputError.
    """
    for section, rows in (("rows", claims.rows), ("further_rows", claims.further_rows)):
        for row_id, row in rows.items():
            if not isinstance(row, QuantityRow):
                continue
            experiment = experiments.get(row.experiment)
            benchmark = row.benchmark or (experiment.benchmark if experiment else None)
            if row.source == "public_logs" and benchmark and benchmark not in logged:
                cause = f"{LIST_FILE} has none of {benchmark}"
                raise blame([file], [section, row_id, "source"], cause)
            uses_rollouts = row.uses_rollouts(experiment.evidence if experiment else None)
            if not row.source and not uses_rollouts and benchmark in logged:
                rows[row_id] = row.model_copy(update={"source": "public_logs"})
