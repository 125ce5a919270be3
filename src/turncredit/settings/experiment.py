"""One shared-rollout comparison's settings, and the checks that span several of its keys."""

import re
from collections.abc import Collection, Iterator, Sequence
from math import ceil
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from turncredit.benchmarks.catalogue import Spec, spec_of
from turncredit.benchmarks.compact import CustomerSplit, RequestSettings
from turncredit.benchmarks.split import TaskSettings
from turncredit.credit.assign import NoProgressRule
from turncredit.section import BatchShape, Count, Index, Positive, Section, Share
from turncredit.settings.arms import Arm
from turncredit.settings.layers import KeyPath, Layer, blame, unknown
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


class Experiment(Section):
    seeds: Seeds
    pilot_seeds: Seeds
    arms: Annotated[list[str], Field(min_length=1)] | None  # None: `all`
    no_progress: NoProgressRule
    evidence: Literal["stand-in", "replication"]
    model: str | None  # a name under `models`; None: the miniature
    miniature: MiniatureSettings | None
    user: UserSettings
    tasks: TaskSettings
    requests: RequestSettings
    customers: CustomerSplit
    engine: Literal["torch", "vllm"]
    precision: Literal["float32", "bfloat16", "float16"]
    vllm: VllmSettings
    sampling: SamplingSettings
    rollouts: BatchShape
    evaluation: BatchShape
    update: UpdateSettings
    fine_tuning: FineTuningSettings | None = None  # of a pretrained model, on BFCL's own tasks
    warm_starts: WarmStarts | None = None  # None: all seeds share one policy
    mistakes: dict[str, Mix] = Field({})  # real agents' first mistakes, by benchmark
    extends: str | None = None  # another experiment, whose keys this one starts from
    optional: bool = False  # it runs only on a scale that names it
    skip: bool = False
    supplementary: bool = False  # Table 2 does not wait for it
    pilot_success: tuple[Share, Share] = (0.3, 0.6)  # what the pilot wants of the base policy
    first_seeds: Count | None = None
    checkpoint: Share | None = None  # how far into its warm start the miniature is taken
    lr_scale: Positive = 1.0
    evaluation_draw: Index = 0  # another number evaluates the same adapters afresh
    common_noise: bool = True  # whether all arms meet the same random numbers in evaluation
    held_out_set: Annotated[Index, Field(le=100)] = 0  # each has other tasks than those before it
    # `training`: fresh episodes of the update's own tasks, as a positive control.
    evaluate_on: Literal["held_out", "training", "pilot"] = "held_out"

    @field_validator("arms", mode="before")
    @classmethod
    def _all_arms(cls, arms: Any) -> Any:
        return None if arms == "all" else arms

    @property
    def last_avoided_set(self) -> int:
        """Training avoids the sets of held-out tasks up to this one."""
        return self.held_out_set

    @property
    def spec(self) -> Spec:
        """Its benchmark's."""
        return spec_of(self.tasks.benchmark)

    @property
    def is_generated(self) -> bool:
        """Whether its tasks are generated requests."""
        return self.tasks.benchmark == self.spec.generated

    @property
    def benchmark(self) -> str:
        """The name of the one whose tools it runs on."""
        return self.spec.name if self.is_generated else self.tasks.benchmark

    @property
    def checkpoint_step(self) -> int | None:
        """The step of the warm start that is its base. None: the last."""
        if self.model or not (self.miniature and self.checkpoint):
            return None
        return self.miniature.step_at(self.checkpoint)

    @property
    def mix(self) -> Mix | None:
        """The shares by which its demonstrations err, if they follow those of real agents."""
        follows = not self.model and self.miniature and self.miniature.errors_at == "mix"
        return self.mistakes.get(self.benchmark) if follows else None

    @property
    def user_model(self) -> str | None:
        """None where the user's words are fixed."""
        fixed = self.is_generated or not self.spec.simulates_user
        return None if fixed else self.user.model or self.model

    @property
    def vllm_servers(self) -> list[str | None]:
        """The agent's, and a user's who is another model. None where the job starts its own."""
        apart = self.user_model not in (None, self.model)
        return [self.vllm.server, *([self.vllm.user_server] if apart else [])]

    def piloted(self) -> Self:
        """On the pilot's seeds, and on its own warm starts and tasks where it has them."""
        changes: dict[str, Any] = {"seeds": self.pilot_seeds}
        if tuning := self.fine_tuning:
            changes["fine_tuning"] = tuning.model_copy(update={"seed": tuning.pilot_seed})
        if self.warm_starts and self.miniature:
            own = {"seed": self.warm_starts.pilot_seed}
            changes["miniature"] = self.miniature.model_copy(update=own)
        if (tuning or self.warm_starts) and self.evaluate_on == "held_out":
            changes["evaluate_on"] = "pilot"
        return self.model_copy(update=changes)

    def by_warm_start(self) -> dict[int, Self]:
        """By number: the experiment of each policy alone, on the seeds that fall to it."""
        if not (several := self.warm_starts):
            return {0: self}
        assert self.miniature is not None
        first = self.miniature.seed
        return {
            number: self.model_copy(
                update={
                    "warm_starts": None,
                    "seeds": [seed for seed in self.seeds if seed % several.count == number],
                    "miniature": self.miniature.model_copy(update={"seed": first + number}),
                }
            )
            for number in sorted({seed % several.count for seed in self.seeds})
        }

    def no_progress_rule(self, arm: Arm) -> NoProgressRule:
        """The arm's own, or else the experiment's."""
        # The rule never applies to these, so a change of rule need not train them again.
        if arm.credits_evenly:
            return "spread"
        return arm.no_progress or self.no_progress


def check_experiment(
    experiment: Experiment, layers: Sequence[Layer], arms: Collection[str], models: Collection[str]
) -> None:
    """Refuse settings that clash, and name where each was set."""

    def clash(other: KeyPath, cause: str) -> str:
        return f"clashes with {blame(layers, other, cause)}"

    def faults() -> Iterator[tuple[KeyPath, str]]:
        for key in ("seeds", "pilot_seeds", "arms"):
            values = getattr(experiment, key) or []
            if len(set(values)) < len(values):
                yield (key,), f"lists {max(values, key=values.count)} twice"
        if shared := sorted(set(experiment.seeds) & set(experiment.pilot_seeds)):
            yield ("seeds",), clash(("pilot_seeds",), f"both hold {shared}")
        for arm in experiment.arms or []:
            if arm not in arms:
                yield ("arms",), unknown("arm", arm, list(arms))
        if experiment.rollouts.episodes_per_task < 2:
            cause = "a group of one has no advantage, so at least 2 are needed"
            yield ("rollouts", "episodes_per_task"), cause
        held_out = experiment.customers.held_out
        for key in ("training", "warm_start"):
            seen = getattr(experiment.customers, key)
            if max(seen[0], held_out[0]) < min(seen[1], held_out[1]):
                cause = f"{list(seen)} and {list(held_out)} overlap"
                yield ("customers", key), clash(("customers", "held_out"), cause)
        yield from _policy_faults(experiment, models)
        if experiment.warm_starts:
            yield from _warm_start_faults(experiment, experiment.warm_starts)
        if experiment.fine_tuning:
            yield from _fine_tuning_faults(experiment, experiment.fine_tuning)

    for path, cause in faults():
        raise blame(layers, path, cause)


def check_precision(experiment: Experiment, layers: Sequence[Layer], device: str) -> None:
    """Refuse a precision that vLLM cannot serve, or that its arguments would replace."""
    if experiment.engine != "vllm":
        return
    precision, vllm = experiment.precision, experiment.vllm
    if device == "cuda" and precision == "float32" and not vllm.server:
        cause = "vLLM has no LoRA in float32 on a GPU. Set it to float16, or `engine` to torch"
        raise blame(layers, ("precision",), cause)
    for given in re.findall(r"--(?:lora.)?dtype[= ](\S+)", " ".join(vllm.arguments)):
        if {"half": "float16", "float": "float32"}.get(given, given) != precision:
            cause = f"has the dtype {given}, but `precision` is {precision}. Set only `precision`"
            raise blame(layers, ("vllm", "arguments"), cause)


def _warm_start_faults(
    experiment: Experiment, several: WarmStarts
) -> Iterator[tuple[KeyPath, str]]:
    if experiment.model or not experiment.miniature:
        yield ("warm_starts",), "is for the miniature, and not for a `model`"
    elif abs(several.pilot_seed - experiment.miniature.seed) < several.count:
        yield ("warm_starts", "pilot_seed"), "is within `count` of `miniature.seed`"


def _fine_tuning_faults(
    experiment: Experiment, tuning: FineTuningSettings
) -> Iterator[tuple[KeyPath, str]]:
    """The split would find these too, but only after the fine-tuning."""
    if tuning.seed == tuning.pilot_seed:
        yield ("fine_tuning", "pilot_seed"), "equals `seed`, but the pilot needs its own warm start"
    tasks = experiment.tasks
    training = max(experiment.rollouts.tasks, tasks.screen.tasks if tasks.screen else 0)
    uses = {
        "fine-tuning": tuning.scenarios,
        "the pilot": tuning.pilot_scenarios,
        "evaluation": experiment.evaluation.tasks * (experiment.last_avoided_set + 1),
        "the screen and updates": ceil(training / len(tasks.categories)),
    }
    if sum(uses.values()) > (usable := experiment.spec.scenarios or 0):
        asked = ", ".join(f"{count} for {use}" for use, count in uses.items())
        yield ("fine_tuning", "scenarios"), f"{tasks.benchmark} has {usable}, too few for {asked}"


def _policy_faults(
    experiment: Experiment, models: Collection[str]
) -> Iterator[tuple[KeyPath, str]]:
    for path, name in ((("model",), experiment.model), (("user", "model"), experiment.user.model)):
        if name is not None and name not in models:
            yield path, unknown("model", name, list(models)) + " (list it under `models`)"
    if experiment.model is None and experiment.miniature is None:
        yield ("model",), "name a model, or give `miniature`"
    if experiment.model is None and not experiment.is_generated:
        yield ("tasks", "benchmark"), "the miniature can play generated requests only; set `model`"
    if experiment.model and experiment.is_generated:
        yield ("tasks", "benchmark"), "generated requests are for the miniature, and not a `model`"
    can_be_tuned = experiment.model and experiment.spec.scenarios
    if experiment.fine_tuning and not can_be_tuned:
        yield ("fine_tuning",), "is for a pretrained model on `tasks.benchmark: bfcl`"
    if experiment.evaluate_on == "pilot" and not (
        experiment.fine_tuning or experiment.is_generated
    ):
        yield ("evaluate_on",), "only `fine_tuning` sets a benchmark's tasks aside for the pilot"
    miniature = None if experiment.model else experiment.miniature
    if miniature and miniature.errors_at == "mix" and not any((experiment.mix or {}).values()):
        yield ("mistakes",), f"has no shares for {experiment.benchmark}, which `errors_at` needs"
    if miniature and miniature.habits and miniature.errors_at != "mix":
        yield ("miniature", "habits"), "needs `errors_at: mix`"
    if experiment.checkpoint not in (None, *CHECKPOINTS):
        yield ("checkpoint",), "the warm start keeps only each tenth: 0.1, 0.2, ... 0.9"
    if (
        experiment.requests.only_write
        and experiment.is_generated
        and experiment.benchmark != "retail"
    ):
        yield ("requests", "only_write"), "names a retail tool, but the requests are not retail's"
    if experiment.is_generated and experiment.tasks.screen:
        yield ("tasks", "screen"), "generated requests are not screened"
    if experiment.is_generated and experiment.evidence == "replication":
        yield ("evidence",), "generated requests are always a stand-in"
    if len(experiment.tasks.held_out) > experiment.evaluation.tasks:
        yield ("tasks", "held_out"), f"lists more than the {experiment.evaluation.tasks} evaluated"
    if experiment.vllm.user_memory >= experiment.vllm.memory:
        yield ("vllm", "user_memory"), "leaves none of `vllm.memory` for the agent"
