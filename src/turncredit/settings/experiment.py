"""The settings of one experiment, and the checks that span several of its keys."""

import re
from collections.abc import Collection, Iterator, Sequence
from math import ceil
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field

from turncredit.benchmarks.catalogue import Spec, spec_of
from turncredit.benchmarks.compact import CustomerSplit, RequestSettings
from turncredit.benchmarks.split import TaskSettings
from turncredit.credit.assign import NoProgressRule
from turncredit.section import BatchShape, Count, Index, Positive, Section, Share
from turncredit.settings.arms import Arm
from turncredit.settings.layers import Layer, blame, unknown
from turncredit.settings.model import UserSettings
from turncredit.settings.sampling import SamplingSettings
from turncredit.settings.update import UpdateSettings
from turncredit.settings.vllm import VllmSettings
from turncredit.settings.warm_start import (
    CHECKPOINTS,
    FineTuningSettings,
    MiniatureSettings,
    Mix,
    WarmStarts,
)

Seeds = Annotated[list[Index], Field(min_length=1)]
_ArmNames = Annotated[list[str], Field(min_length=1)]
_Faults = Iterator[tuple[str, str]]  # a dotted key, and what is wrong with it


class Experiment(Section):
    """The settings of one experiment, which compares arms: ways of giving credit to turns.

    For each seed, one batch of episodes is sampled from the base policy. Every arm makes one GRPO
    update on that batch, and the base and all the arms are evaluated on the same held-out tasks.
    """

    seeds: Seeds
    """The seeds whose results are reported. Each has a training batch of its own."""
    pilot_seeds: Seeds
    """The seeds of the pilot run, which is for tuning. None of them may be among `seeds`."""
    arms: Annotated[_ArmNames | None, BeforeValidator(lambda arms: None if arms == "all" else arms)]
    """The names of the arms to train, from `arms.yaml`. `all` means those not `optional`."""
    no_progress: NoProgressRule
    """What becomes of an episode's advantage when its scheme credits no turn: `spread` shares it
    evenly, `last` puts it on the last turn, and `drop` discards it."""
    evidence: Literal["stand-in", "replication"]
    """How the tables label the results: `replication` for the paper's own models and tasks, and
    `stand-in` for any other."""
    model: str | None
    """The pretrained policy, by its name under `models`. With null, the policy is the tiny
    transformer that `miniature` describes."""
    miniature: MiniatureSettings | None
    """The tiny transformer that is the policy where `model` is null."""
    user: UserSettings
    """The simulated user of τ²-bench's own tasks."""
    tasks: TaskSettings
    """The benchmark, and the split of its tasks."""
    requests: RequestSettings
    """The generated tasks that a tiny model (a `miniature`) plays."""
    customers: CustomerSplit
    """Which customers the generated tasks are about."""
    engine: Literal["torch", "vllm"]
    """What samples the episodes: `torch` or `vllm`."""
    precision: Literal["float32", "bfloat16", "float16"]
    """The model's number type: `float32`, `float16` or `bfloat16`. vLLM on a GPU needs 16 bits,
    and `bfloat16` rounds most of an update away."""
    vllm: VllmSettings
    """How vLLM is started or reached, where it is the engine."""
    sampling: SamplingSettings
    """The temperature, and the limits on an episode."""
    rollouts: BatchShape
    """The size of each seed's training batch, which all the arms share."""
    evaluation: BatchShape
    """The size of the held-out batch on which each policy is scored, for each seed."""
    update: UpdateSettings
    """The GRPO update."""
    fine_tuning: FineTuningSettings | None = None
    """Supervised training of `model` on BFCL's own solutions, which makes the base policy."""
    warm_starts: WarmStarts | None = None
    """Several independently trained tiny base models, among which the seeds are shared out. With
    null, all the seeds start from one policy."""
    mistakes: dict[str, Mix] = Field({})
    """For each benchmark, how often a real agent's first mistake is of each kind: making no call
    where one is due (`stopped`), guessing in place of a look-up (`skipped`), `wrong_read` or
    `wrong_write`. `miniature.errors_at: mix` plants mistakes in these shares."""
    extends: str | None = None
    """Another experiment, whose keys this one starts from."""
    optional: bool = False
    """Whether the experiment runs only on a scale whose file names it."""
    skip: bool = False
    """Whether to leave out the experiment, and all that extend it."""
    supplementary: bool = False
    """Whether Table 2 and the tuning run (`pilot.csv`) leave the experiment out, unless `only`
    names it."""
    pilot_success: tuple[Share, Share] = (0.3, 0.6)
    """The range in which the tuning run (`pilot.csv`) wants the base policy's success rate to
    lie."""
    first_seeds: Count | None = None
    """How many of `seeds` to use, from the first. With null, all of them."""
    checkpoint: Share | None = None
    """Take the tiny base model this far into its training, as a weaker policy: 0.1, 0.2, ...
    0.9."""
    lr_scale: Positive = 1.0
    """A factor on every arm's learning rate."""
    evaluation_draw: Index = 0
    """Any number but 0 evaluates the same adapters again, with new random numbers."""
    common_noise: bool = True
    """Whether all the arms are evaluated with the same random numbers."""
    held_out_set: Annotated[Index, Field(le=100)] = 0
    """Which set of held-out tasks to evaluate on. The sets 0, 1, 2 and so on share no task, and
    training avoids this set and the earlier ones."""
    evaluate_on: Literal["held_out", "training", "pilot"] = "held_out"
    """The tasks of the evaluation: `held_out`; `training`, each seed's own training tasks, as a
    positive control; or `pilot`, those set aside for the pilot."""

    @property
    def last_avoided_set(self) -> int:
        """The index of the last held-out task set that must be kept out of training.

        Held-out tasks come in disjoint sets 0, 1, 2, ... Training avoids the set that the
        experiment is evaluated on, and all earlier ones.
        """
        return self.held_out_set

    @property
    def spec(self) -> Spec:
        """The benchmark's entry in our catalogue, with its default metric, its loader and so on."""
        return spec_of(self.tasks.benchmark)

    @property
    def is_generated(self) -> bool:
        """Whether the experiment plays tasks that we generate, and not a benchmark's own."""
        return self.tasks.benchmark == self.spec.generated

    @property
    def benchmark(self) -> str:
        """The name of the benchmark whose tools the experiment uses, even for generated tasks."""
        return self.spec.name if self.is_generated else self.tasks.benchmark

    @property
    def checkpoint_step(self) -> int | None:
        """The training step at which the tiny model is taken as the base. None means the last."""
        if self.model or not (self.miniature and self.checkpoint):
            return None
        return self.miniature.step_at(self.checkpoint)

    @property
    def mix(self) -> Mix | None:
        """The share of each kind of deliberate mistake in the base policy's demonstrations.

        The tiny base model imitates those, so that RL has errors to correct. The result is None for
        a pretrained model, or unless the setting `miniature.errors_at` is `mix`.
        """
        follows = not self.model and self.miniature and self.miniature.errors_at == "mix"
        return self.mistakes.get(self.benchmark) if follows else None

    @property
    def user_model(self) -> str | None:
        """The name of the model that plays the user, or None where the user's words are fixed."""
        fixed = self.is_generated or not self.spec.simulates_user
        return None if fixed else self.user.model or self.model

    @property
    def vllm_servers(self) -> list[str | None]:
        """The URL of the agent's vLLM server, then the user's if another model plays the user.

        None stands for a server that the job starts itself.
        """
        apart = self.user_model not in (None, self.model)
        return [self.vllm.server, *([self.vllm.user_server] if apart else [])]

    def piloted(self) -> Self:
        """Return the experiment as a tuning run (a pilot), on its own seeds, models and tasks."""
        changes: dict[str, Any] = {"seeds": self.pilot_seeds}
        if tuning := self.fine_tuning:
            changes["fine_tuning"] = tuning.model_copy(update={"seed": tuning.pilot_seed})
        if self.warm_starts and self.miniature:
            seed = self.warm_starts.pilot_seed
            changes["miniature"] = self.miniature.model_copy(update={"seed": seed})
        if (tuning or self.warm_starts) and self.evaluate_on == "held_out":
            changes["evaluate_on"] = "pilot"
        return self.model_copy(update=changes)

    def by_warm_start(self) -> dict[int, Self]:
        """Split the experiment into one for each base model, keyed by the model's number.

        Seed s belongs to model s mod `warm_starts.count`. Without `warm_starts`, model 0 has all.
        """
        if not (self.warm_starts and self.miniature):
            return {0: self}
        count, parts = self.warm_starts.count, {}
        for number in sorted({seed % count for seed in self.seeds}):
            seeds = [seed for seed in self.seeds if seed % count == number]
            miniature = self.miniature.model_copy(update={"seed": self.miniature.seed + number})
            changes = {"warm_starts": None, "seeds": seeds, "miniature": miniature}
            parts[number] = self.model_copy(update=changes)
        return parts

    def no_progress_rule(self, arm: Arm) -> NoProgressRule:
        """Return what this arm does with an episode's advantage if its scheme credits no turn.

        The result is `spread`, `last` or `drop`: the arm's own choice, or else the experiment's.
        """
        # The rule never applies to these, so a change of rule need not train them again.
        if arm.credits_evenly:
            return "spread"
        return arm.no_progress or self.no_progress


def check_experiment(
    experiment: Experiment,
    layers: Sequence[Layer],
    arms: Collection[str],
    models: Collection[str],
    device: str,
) -> None:
    """Raise InputError if an experiment's settings clash, naming the file and the key at fault.

    `layers` are the files that gave the settings. `arms` and `models` are the names that config/
    declares.
    """
    faults = [
        *_batch_faults(experiment, layers, arms),
        *_policy_faults(experiment, models),
        *_fine_tuning_faults(experiment),
        *_vllm_faults(experiment, device),
    ]
    if faults:
        key, cause = faults[0]
        raise blame(layers, key.split("."), cause)


def _batch_faults(
    experiment: Experiment, layers: Sequence[Layer], arms: Collection[str]
) -> _Faults:
    """Find the faults in an experiment's seeds, arms, batch sizes and tasks."""
    for key in ("seeds", "pilot_seeds", "arms"):
        values = getattr(experiment, key) or []
        if len(set(values)) < len(values):
            yield key, f"lists {max(values, key=values.count)} twice"
    if shared := sorted(set(experiment.seeds) & set(experiment.pilot_seeds)):
        yield "seeds", f"clashes with {blame(layers, ['pilot_seeds'], f'both hold {shared}')}"
    yield from (("arms", unknown("arm", n, arms)) for n in experiment.arms or [] if n not in arms)
    if experiment.rollouts.episodes_per_task < 2:
        cause = "a group of one has no advantage, so at least 2 are needed"
        yield "rollouts.episodes_per_task", cause
    held_out = experiment.customers.held_out
    for key in ("training", "warm_start"):
        seen = getattr(experiment.customers, key)
        if max(seen[0], held_out[0]) < min(seen[1], held_out[1]):
            overlap = f"{list(seen)} and {list(held_out)} overlap"
            other = blame(layers, ["customers", "held_out"], overlap)
            yield f"customers.{key}", f"clashes with {other}"
    if len(experiment.tasks.held_out) > experiment.evaluation.tasks:
        yield "tasks.held_out", f"lists more than the {experiment.evaluation.tasks} evaluated"


def _policy_faults(experiment: Experiment, models: Collection[str]) -> _Faults:
    """Yield (key, reason) for each setting that clashes with the experiment's policy or tasks.

    For example, the tiny model that we train from scratch can play only generated tasks, and a
    pretrained model only a benchmark's own.
    """
    model, generated = experiment.model, experiment.is_generated
    miniature = None if model else experiment.miniature
    for key, name in (("model", model), ("user.model", experiment.user.model)):
        if name is not None and name not in models:
            yield key, unknown("model", name, models) + " (list it under `models`)"
    if not model and not miniature:
        yield "model", "name a model, or give `miniature`"
    if not model and not generated:
        yield "tasks.benchmark", "the miniature can play generated requests only; set `model`"
    if model and generated:
        yield "tasks.benchmark", "generated requests are for the miniature, and not a `model`"
    if experiment.fine_tuning and not (model and experiment.spec.scenarios):
        yield "fine_tuning", "is for a pretrained model on `tasks.benchmark: bfcl`"
    if experiment.evaluate_on == "pilot" and not (experiment.fine_tuning or generated):
        yield "evaluate_on", "only `fine_tuning` sets a benchmark's tasks aside for the pilot"
    if miniature and miniature.errors_at == "mix" and not any((experiment.mix or {}).values()):
        yield "mistakes", f"has no shares for {experiment.benchmark}, which `errors_at` needs"
    if miniature and miniature.habits and miniature.errors_at != "mix":
        yield "miniature.habits", "needs `errors_at: mix`"
    if experiment.checkpoint not in (None, *CHECKPOINTS):
        yield "checkpoint", "the warm start keeps only each tenth: 0.1, 0.2, ... 0.9"
    if generated and experiment.requests.only_write and experiment.benchmark != "retail":
        yield "requests.only_write", "names a retail tool, but the requests are not retail's"
    if generated and experiment.tasks.screen:
        yield "tasks.screen", "generated requests are not screened"
    if generated and experiment.evidence == "replication":
        yield "evidence", "generated requests are always a stand-in"
    if population := experiment.warm_starts:
        if not miniature:
            yield "warm_starts", "is for the miniature, and not for a `model`"
        elif abs(population.pilot_seed - miniature.seed) < population.count:
            yield "warm_starts.pilot_seed", "is within `count` of `miniature.seed`"


def _fine_tuning_faults(experiment: Experiment) -> _Faults:
    """Find the faults in `fine_tuning` that would otherwise show only after hours of training."""
    tuning, tasks = experiment.fine_tuning, experiment.tasks
    if not tuning:
        return
    if tuning.seed == tuning.pilot_seed:
        yield "fine_tuning.pilot_seed", "equals `seed`, but the pilot needs its own warm start"
    training = max(experiment.rollouts.tasks, tasks.screen.tasks if tasks.screen else 0)
    uses = {
        "fine-tuning": tuning.scenarios,
        "the pilot": tuning.pilot_scenarios,
        "evaluation": experiment.evaluation.tasks * (experiment.last_avoided_set + 1),
        "the screen and updates": ceil(training / len(tasks.categories)),
    }
    if sum(uses.values()) > (usable := experiment.spec.scenarios or 0):
        asked = ", ".join(f"{count} for {use}" for use, count in uses.items())
        yield "fine_tuning.scenarios", f"{tasks.benchmark} has {usable}, too few for {asked}"


def _vllm_faults(experiment: Experiment, device: str) -> _Faults:
    """Yield (key, reason) for each setting with which vLLM could not sample as configured.

    The faults are no GPU memory left for the agent's model, LoRA in float32 on a GPU, and a dtype
    in `vllm.arguments` that differs from `precision`.
    """
    precision, vllm = experiment.precision, experiment.vllm
    if vllm.user_memory >= vllm.memory:
        yield "vllm.user_memory", "leaves none of `vllm.memory` for the agent"
    if experiment.engine != "vllm":
        return
    if device == "cuda" and precision == "float32" and not vllm.server:
        cause = "vLLM has no LoRA in float32 on a GPU. Set it to float16, or `engine` to torch"
        yield "precision", cause
    for given in re.findall(r"--(?:lora.)?dtype[= ](\S+)", " ".join(vllm.arguments)):
        if {"half": "float16", "float": "float32"}.get(given, given) != precision:
            cause = f"has the dtype {given}, but `precision` is {precision}. Set only `precision`"
            yield "vllm.arguments", cause
