"""The settings of the stage `training_run`, in a module that can be imported without PyTorch."""

from typing import Any

from turncredit.section import Count, Section
from turncredit.seeding import seed_from
from turncredit.settings.evaluations import checkpoints_of, greedy
from turncredit.settings.sampling import FineTunedSample, GeneratedSample, OwnTasksSample
from turncredit.settings.update import TrainSettings
from turncredit.stages.credit import CreditSettings, SchemeFiles

AnySample = GeneratedSample | FineTunedSample | OwnTasksSample


class TrainingRunSettings(Section):
    """The settings of an on-policy run of many GRPO updates, with one credit scheme and seed."""

    rollouts: AnySample
    """How a training batch is sampled. Each update derives its own seed and tasks from these."""
    evaluation: AnySample
    """How the policy is evaluated. Every evaluation has the same tasks and random numbers."""
    greedy: AnySample
    """How the policy is evaluated with greedy decoding, before the first update and at the end."""
    annotate: SchemeFiles | None
    """The hashes of what the scheme's `annotate` function uses, or None if it has no such one."""
    credit: CreditSettings
    train: TrainSettings
    updates: Count
    evaluate_every: Count

    @property
    def checkpoints(self) -> list[int]:
        """The numbers of updates after which the adapter is kept and evaluated, starting at 0."""
        return checkpoints_of(self.updates, self.evaluate_every)

    @property
    def evaluations(self) -> dict[str, AnySample]:
        """The settings of each evaluation, by a name such as `update10` or `update40-greedy`."""
        sampled = {f"update{update}": self.evaluation for update in self.checkpoints}
        return sampled | {greedy(f"update{update}"): self.greedy for update in (0, self.updates)}

    def rollouts_for(self, update: int) -> AnySample:
        """Return the settings for sampling the training batch of GRPO update number `update`.

        Each update gets its own seed and tasks, which are the same for every credit scheme.
        """
        seed = seed_from("update", self.rollouts.seed, update) % 2**31
        changes: dict[str, Any] = {"seed": seed, "update": update}
        if isinstance(self.rollouts, GeneratedSample):
            changes["task_stream"] = f"{self.rollouts.task_stream}-update{update}"
        return self.rollouts.model_copy(update=changes)
