"""The artifacts of one shared-rollout comparison: what each stage is told, and what it reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from turncredit.credit.assign import CreditRule
from turncredit.provenance.artifact import Artifact
from turncredit.provenance.source import code_digests
from turncredit.settings.arms import Arm
from turncredit.settings.claims import BASE
from turncredit.settings.study import Experiment


def keyed(
    stem: Path,
    stage: str,
    settings: Any,
    inputs: Mapping[str, Artifact],
    loaded_by_name: Sequence[str] = (),
) -> Artifact:
    code = code_digests([f"turncredit.stages.{stage}", *loaded_by_name])
    return Artifact(stem, stage, to_jsonable_python(settings), code, inputs)


@dataclass(frozen=True)
class Comparison:
    data: Path
    benchmark: Artifact
    experiment: Experiment

    def policy(self) -> Artifact:
        settings = {
            "miniature": self.experiment.miniature,
            "requests": self.experiment.requests,
            "customers": self.experiment.customers.warm_start,
        }
        stem = self.data / "warm_start" / "miniature"
        return keyed(stem, "warm_start", settings, {"benchmark": self.benchmark})

    def artifacts(
        self, policy: Artifact, arms: Mapping[str, Arm], seed: int
    ) -> dict[tuple[str, str], Artifact]:
        """One seed's artifacts, by rule and arm."""
        experiment = self.experiment

        def stem(rule: str, arm: str) -> Path:
            return self.data / rule / arm / f"seed{seed}"

        sampler = {"benchmark": self.benchmark, "policy": policy}
        sampling = {"sampling": experiment.sampling, "requests": experiment.requests, "seed": seed}
        training = sampling | {
            "shape": experiment.rollouts,
            "customers": experiment.customers.training,
            "task_stream": f"training{seed}",
        }
        held_out = sampling | {
            "shape": experiment.evaluation,
            "customers": experiment.customers.held_out,
            "task_stream": "held_out",
        }
        rollouts = keyed(stem("rollouts", BASE), "sample", training, sampler)
        made = {
            ("rollouts", BASE): rollouts,
            ("evaluate", BASE): keyed(stem("evaluate", BASE), "sample", held_out, sampler),
        }
        for name, arm in arms.items():
            rule = CreditRule(
                arm.reward, arm.scheme, experiment.no_progress_rule(arm), arm.controls
            )
            credit = keyed(
                stem("credit", name), "credit", rule, {"rollouts": rollouts}, rule.modules
            )
            rate = experiment.update.learning_rate * arm.lr_scale
            update = {
                "update": experiment.update.model_copy(update={"learning_rate": rate}),
                "temperature": experiment.sampling.temperature,
                "seed": seed,
            }
            batch = {"policy": policy, "rollouts": rollouts, "credit": credit}
            adapter = keyed(stem("train", name), "train", update, batch)
            trained = sampler | {"adapter": adapter}
            made["credit", name] = credit
            made["train", name] = adapter
            made["evaluate", name] = keyed(stem("evaluate", name), "sample", held_out, trained)
        return made
