"""The artifacts of one shared-rollout comparison: what each stage is told, and what it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.split import SetAside
from turncredit.pipeline.arm_credit import ArmCredit
from turncredit.section import BatchShape
from turncredit.settings.arms import Arm, at_update
from turncredit.settings.claims import BASE, greedy
from turncredit.settings.experiment import Experiment
from turncredit.settings.model import ChatModel
from turncredit.settings.sampling import (
    FineTunedSample,
    GeneratedSample,
    OwnTasksSample,
    SampleSettings,
)
from turncredit.settings.update import GradientSettings, TrainSettings
from turncredit.settings.warm_start import (
    CheckpointSettings,
    FineTuningSettings,
    ImitationSettings,
    MiniatureSettings,
    Schedule,
    TuningSettings,
)
from turncredit.stages.sample import PartSettings, parts_of
from turncredit.store.artifact import Artifact
from turncredit.store.keys import staged

Step = tuple[str, str]  # a rule, and the arm or other label of its job
Row = dict[Step, Artifact]  # one seed's, each after its inputs

_GRADIENT_SEEDS = (1_000_000, 2_000_000)  # added to a seed: for the schemes, and for the truth
_COLD = 1e-6  # a temperature at which only a tie within rounding is left to chance


@dataclass(frozen=True)
class Comparison:
    data: Path
    experiment: Experiment
    benchmark: Artifact
    model: Artifact | None  # None: the miniature
    user: Artifact | None  # None: no model plays the user

    def rows(self, arms: Mapping[str, Arm], seeds: Sequence[int]) -> list[Row]:
        """Each seed's artifacts: one batch from the base policy, and one update an arm."""
        credits, rows = self._credits(arms), []
        for seed in seeds:
            row = {("rollouts", BASE): (rollouts := self._rollouts(BASE, seed))}
            for name, arm in arms.items():
                row |= self._trained(name, arm, credits[name], rollouts)
            rows.append(row | self._evaluated(row, seed))
        return rows

    def later_rows(self, arms: Mapping[str, Arm], before: Sequence[Row], update: int) -> list[Row]:
        """A further update, for which each arm samples from its own policy."""
        credits, rows = self._credits(arms), []
        for earlier in before:
            row: Row = {}
            for name, arm in arms.items():
                label, adapter = (
                    at_update(name, update),
                    earlier["train", at_update(name, update - 1)],
                )
                seed = adapter.settings["seed"]
                row["rollouts", label] = rollouts = self._rollouts(label, seed, adapter, update)
                row |= self._trained(label, arm, credits[name], rollouts)
            rows.append(row | self._evaluated(row, seed, with_base=False))
        return rows

    def greedy(self, arm: str, adapter: Artifact | None) -> Artifact:
        """An evaluation without the noise of sampling. Without an adapter, it is the base's."""
        usual = self._evaluation(seed := self.experiment.seeds[0])
        cold: dict[str, Any] = {
            "sampling": usual.sampling.model_copy(update={"temperature": _COLD}),
            "shape": usual.shape.model_copy(update={"episodes_per_task": 1}),
        }
        stem = self._stem("evaluate", greedy(arm), seed)
        if not adapter:
            return self._sampled(stem, usual, **cold)
        served = self._served([BASE, "policy"])
        return self._sampled(stem, usual, {"adapter": adapter}, **cold, **served)

    def gradients(
        self, arms: Mapping[str, Arm], seed: int, tasks: int, truth: Artifact | None = None
    ) -> dict[str, Artifact]:
        """Each arm's mean gradient at this seed's fresh adapter, on a sample that no update sees.

        Without `truth` to measure them against, they are true gradients themselves.
        """
        drawn, batch = seed + _GRADIENT_SEEDS[truth is None], self.experiment.rollouts
        sampling = self._sampling("training", drawn, batch.model_copy(update={"tasks": tasks}))
        rollouts, made = self._sampled(self._stem("rollouts", BASE, drawn), sampling), {}
        inputs = {"policy": self._policy["policy"], "rollouts": rollouts}
        for name, credit in self._credits(arms).items():
            made[name] = staged(
                self._stem("gradient" if truth else "true_gradient", name, seed),
                "gradient:gradient",
                GradientSettings(**dict(self._update(arms[name], seed)), batch=batch),
                inputs
                | {"credit": credit.artifact(name, rollouts)}
                | ({"truth": truth} if truth else {}),
            )
        return made

    @cached_property
    def _policy(self) -> dict[str, Artifact]:
        """The inputs with which the base policy samples."""
        experiment, policy = self.experiment, self.model
        if tuning := experiment.fine_tuning:
            policy = self._fine_tuned(tuning)
        elif experiment.miniature and not self.model:
            policy = self._warm_start(experiment.miniature)
            if step := experiment.checkpoint_step:
                stem, told = self.data / "checkpoint" / f"step{step}", CheckpointSettings(step=step)
                policy = staged(stem, "warm_start:checkpoint", told, {"warm_start": policy})
        inputs = {"benchmark": self.benchmark, "policy": policy, "user": self.user}
        return {name: artifact for name, artifact in inputs.items() if artifact}

    @cached_property
    def _screen(self) -> dict[str, Artifact]:
        """The input that says on which tasks the base policy's reward varies, if there is one."""
        if not (shape := self.experiment.tasks.screen):
            return {}
        stem = self.data / "screen" / str(self.experiment.model)
        settings = self._sampling("screen", self.experiment.tasks.seed, shape)
        return {"screen": self._sampled(stem, settings)}

    def _warm_start(self, schedule: MiniatureSettings) -> Artifact:
        experiment = self.experiment
        settings = ImitationSettings(
            warm_start=schedule,
            mix=experiment.mix,
            benchmark=experiment.benchmark,
            requests=experiment.requests.model_copy(update={"only_write": None}),
            customers=experiment.customers.warm_start,
        )
        inputs = {"benchmark": self.benchmark}
        stem = self.data / "warm_start" / "miniature"
        return staged(stem, "warm_start:warm_start", settings, inputs, self._task_modules)

    def _fine_tuned(self, tuning: FineTuningSettings) -> Artifact:
        assert self.model is not None
        tasks = self.experiment.tasks
        settings = TuningSettings(
            tasks=TaskSource(benchmark=tasks.benchmark, categories=list(tasks.categories)),
            training=Schedule.model_validate(tuning, from_attributes=True),
            **self._short_rendering(tuning),
        )
        stem = self.data / "warm_start" / str(self.experiment.model)
        inputs = {"benchmark": self.benchmark, "model": self.model}
        return staged(stem, "fine_tune:fine_tune", settings, inputs, self._task_modules)

    def _short_rendering(self, tuning: FineTuningSettings) -> dict[str, Any]:
        tasks = self.experiment.tasks
        aside = SetAside(
            scenarios=tuning.scenarios,
            pilot_scenarios=tuning.pilot_scenarios,
            seed=tasks.seed,
            named=[*tasks.held_out, *tasks.training],
        )
        return {"result_tokens": tuning.result_tokens, "set_aside": aside}

    def _rollouts(
        self, label: str, seed: int, adapter: Artifact | None = None, update: int = 1
    ) -> Artifact:
        stem = self._stem("rollouts", label, seed)
        settings = self._sampling("training", seed, self.experiment.rollouts)
        if not adapter:
            return self._sampled(stem, settings)
        # New tasks and new random numbers, which are the same for every arm.
        later = self._served([BASE, "policy"]) | {"streams": {"policy": ["update", update]}}
        if isinstance(settings, GeneratedSample):
            later["task_stream"] = f"{settings.task_stream}-update{update}"
        return self._sampled(stem, settings, {"adapter": adapter}, update=update, **later)

    def _credits(self, arms: Mapping[str, Arm]) -> dict[str, ArmCredit]:
        experiment, modules = self.experiment, self._task_modules
        return {name: ArmCredit(self.data, arm, experiment, modules) for name, arm in arms.items()}

    def _update(self, arm: Arm, seed: int) -> TrainSettings:
        experiment = self.experiment
        own = {
            "learning_rate": experiment.update.learning_rate * experiment.lr_scale * arm.lr_scale,
            "aggregation": arm.aggregation or experiment.update.aggregation,
        }
        return TrainSettings(
            update=experiment.update.model_copy(update=own),
            temperature=experiment.sampling.temperature,
            precision=experiment.precision,
            seed=seed,
            max_turn_tokens=experiment.sampling.max_turn_tokens,
        )

    def _trained(self, label: str, arm: Arm, credit: ArmCredit, rollouts: Artifact) -> Row:
        credited = credit.artifact(label, rollouts)
        settings = self._update(arm, rollouts.settings["seed"])
        inputs = {name: a for name, a in rollouts.inputs.items() if name in ("policy", "adapter")}
        inputs |= {"rollouts": rollouts, "credit": credited}
        trained = staged(self._stem("train", label, settings.seed), "train:train", settings, inputs)
        return {("credit", label): credited, ("train", label): trained}

    def _evaluated(self, row: Row, seed: int, with_base: bool = True) -> Row:
        held_out = self._evaluation(seed)
        adapters = {name: artifact for (rule, name), artifact in row.items() if rule == "train"}
        policies = [BASE, *adapters]
        reported = policies if with_base else list(adapters)
        if self.experiment.engine == "torch":
            return {
                ("evaluate", name): self._sampled(
                    self._stem("evaluate", name, seed),
                    held_out,
                    {"adapter": adapters[name]} if name in adapters else {},
                    streams=self._streams({"policy": name}),
                )
                for name in reported
            }
        # vLLM does not repeat itself, so the key is that of the whole set of arms.
        common = self._sampled(
            self._stem("common_batch", "all", seed),
            held_out,
            {f"adapter/{name}": adapter for name, adapter in adapters.items()},
            streams=self._streams({name: name for name in policies}),
            **self._served(policies),
        )
        return {
            ("evaluate", name): staged(
                self._stem("evaluate", name, seed),
                "sample:from_batch",
                PartSettings(policy=name),
                {"batch": common},
            )
            for name in reported
        }

    def _evaluation(self, seed: int) -> SampleSettings:
        experiment, shape = self.experiment, self.experiment.evaluation
        if experiment.evaluate_on == "training":
            shape = shape.model_copy(update={"tasks": experiment.rollouts.tasks})
        return self._sampling(experiment.evaluate_on, seed, shape)

    def _served(self, policies: Sequence[str]) -> dict[str, Any]:
        served = {"policies": sorted(policies), "lora_rank": self.experiment.update.lora_rank}
        return served if self.experiment.engine == "vllm" else {}

    def _streams(self, arms: Mapping[str, str]) -> dict[str, list[str | int]]:
        """What gives an evaluation other random numbers. `arms` is by speaker."""
        draw, common = self.experiment.evaluation_draw, self.experiment.common_noise
        # On the update's own tasks, the usual numbers would repeat the episodes that it trained on.
        if common and not draw and self.experiment.evaluate_on != "training":
            return {}
        return {name: [draw] if common else [draw, arm] for name, arm in arms.items()}

    def _sampling(self, purpose: str, seed: int, shape: BatchShape) -> SampleSettings:
        experiment = self.experiment
        # A benchmark's own training tasks must avoid the held-out ones. Generated ones always do.
        avoided = 0 if experiment.is_generated else experiment.last_avoided_set
        told: dict[str, Any] = {
            "sampling": experiment.sampling,
            "engine": experiment.engine,
            "precision": experiment.precision,
            "model": _chat(self.model) if self.model else None,
            "seed": seed,
            "shape": shape,
            "held_out_set": experiment.held_out_set if purpose == "held_out" else avoided,
        }
        if experiment.engine == "vllm":
            told["vllm_arguments"] = experiment.vllm.arguments
            told["own_servers"] = [url is not None for url in experiment.vllm_servers]
        if experiment.is_generated:
            return GeneratedSample(
                **told,
                benchmark=experiment.benchmark,
                requests=experiment.requests,
                customers=getattr(
                    experiment.customers, "held_out" if purpose == "pilot" else purpose
                ),
                task_stream=f"training{seed}" if purpose == "training" else purpose,
            )
        told["tasks"] = experiment.tasks.model_copy(update={"screen": None})
        told |= {"held_out_tasks": experiment.evaluation.tasks, "purpose": purpose}
        if self.user:
            told["user"] = dict(experiment.user) | {"model": _chat(self.user)}
        if experiment.fine_tuning:
            return FineTunedSample(**told, **self._short_rendering(experiment.fine_tuning))
        return OwnTasksSample(**told)

    def _sampled(
        self,
        stem: Path,
        settings: SampleSettings,
        adapters: Mapping[str, Artifact] | None = None,
        **changes: Any,
    ) -> Artifact:
        is_screened = isinstance(settings, OwnTasksSample) and settings.purpose == "training"
        inputs = {**self._policy, **(self._screen if is_screened else {}), **(adapters or {})}
        stage = "sample:common_batch" if stem.parts[2] == "common_batch" else "sample:sample"
        modules = [*parts_of(settings), *self._task_modules]
        return staged(stem, stage, settings.model_copy(update=changes), inputs, modules)

    @property
    def _task_modules(self) -> list[str]:
        """Those that are loaded by name."""
        if not self.experiment.is_generated:
            return [self.experiment.spec.tasks]
        return [str(self.experiment.spec.world)]

    def _stem(self, rule: str, label: str, seed: int) -> Path:
        return self.data / rule / label / f"seed{seed}"


def _chat(model: Artifact) -> ChatModel:
    return ChatModel(name=model.settings["name"], format=model.settings["format"])
