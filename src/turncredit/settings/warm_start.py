"""Warm starts: the miniature's on demonstrations, and a pretrained model's on gold calls."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from turncredit.benchmarks.catalogue import TaskSource
from turncredit.benchmarks.compact import RequestSettings
from turncredit.benchmarks.split import SetAside
from turncredit.episodes.mistakes import Mechanism
from turncredit.section import Count, Index, NonNegative, Positive, Section, Share

# The shares of a warm start that are kept.
CHECKPOINTS = tuple(tenth / 10 for tenth in range(1, 10))
Mix = dict[Mechanism, Share]  # of first mistakes


class MiniatureSettings(Section):
    seed: Index
    requests: Count
    demonstrations_per_request: Count
    error_rate: Share
    steps: Count
    batch_episodes: Count
    learning_rate: Positive
    errors_at: Literal["every_call", "writes", "mix"] = "every_call"
    reads_share: Share | None = None  # of the errors. It moves them, and keeps their total
    habits: Annotated[NonNegative, Field(le=5)] = 0.0  # how unevenly a mix falls on the calls
    layers: Count
    width: Count
    heads: Count
    architecture: Literal["llama", "gpt_neox"] = "llama"

    def step_at(self, checkpoint: float) -> int:
        """The step at this share of the schedule."""
        return max(1, round(checkpoint * self.steps))

    @field_validator("heads")
    @classmethod
    def _even_head_size(cls, heads: int, info: ValidationInfo) -> int:
        if info.data.get("width", 0) % (2 * heads):
            raise ValueError("width / heads must be an even whole number")
        return heads


class WarmStarts(Section):
    """A population of independently trained miniatures, to which the seeds are dealt in turn."""

    count: Count
    pilot_seed: Index  # the pilot's stands in for `miniature.seed`


class FineTuningSettings(Section):
    seed: Index
    pilot_seed: Index  # the pilot has a warm start of its own
    scenarios: Count  # set aside for it
    pilot_scenarios: Count  # set aside for the pilot's evaluation
    result_tokens: Count  # how much of a tool's result the short rendering shows
    epochs: Count
    batch_episodes: Count
    learning_rate: Positive


class ImitationSettings(Section):
    """What the stage `warm_start` is told."""

    warm_start: MiniatureSettings
    mix: Mix | None
    benchmark: str
    requests: RequestSettings
    customers: tuple[int, int]


class CheckpointSettings(Section):
    step: int


class Schedule(Section):
    seed: int
    epochs: int
    batch_episodes: int
    learning_rate: float


class TuningSettings(Section):
    """What the stage `fine_tune` is told."""

    tasks: TaskSource
    training: Schedule
    result_tokens: int
    set_aside: SetAside
